"""Steps that turn catalogue rows into colours."""
