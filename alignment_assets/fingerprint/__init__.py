"""The fingerprint of a text: when, where, who, and in what voice."""
