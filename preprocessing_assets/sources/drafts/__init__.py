"""What all platforms share: finding the records in a value, and drafting one by its field names."""
