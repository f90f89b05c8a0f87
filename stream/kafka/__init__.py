"""Topics, clients, acknowledged writes, the batch consumer and the local broker."""
