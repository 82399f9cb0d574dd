"""Names that the gazetteer lacks: from the user's table, from wiki records and from Wikidata."""
