"""The queries behind the pages and the API."""
