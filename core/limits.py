"""Limits on input, set above what users really bring. docs/safety.md states them."""

MAX_IDS_PER_CALL = 100_000
MAX_ROWS_PER_REPLY = 10_000
MAX_SEARCH_HITS = 100_000
MAX_FILE_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_RECORDS_PER_FILE = 500_000
MAX_TEXT_CHARACTERS = 100_000
