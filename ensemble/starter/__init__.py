"""The English three-class model that ships with the package, and how it is made."""
