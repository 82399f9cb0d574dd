"""Read a record's fields, however a collector names and spells them."""
