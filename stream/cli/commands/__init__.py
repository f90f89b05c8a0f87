"""One module a command, named after it. Each defines `command`: a function or a Typer group."""
