from tests.preprocessing_assets.sources.readers.conftest import read

__all__ = ["read"]
