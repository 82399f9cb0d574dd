"""One reader for each kind of file that holds records. A reader gives them under the format's own field names."""
