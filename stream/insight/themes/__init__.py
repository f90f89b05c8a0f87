"""What posts are about: the figures of defined themes, and the themes that the posts suggest."""
