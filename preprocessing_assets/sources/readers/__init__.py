"""Read a batch folder into sources and rejects."""

from preprocessing_assets.sources.readers.batch import READER_VERSION, read_batch, read_records
from preprocessing_assets.sources.readers.files import batch_files, leads_out

__all__ = ["READER_VERSION", "batch_files", "leads_out", "read_batch", "read_records"]
