"""What every layer needs: errors, atomic files, user folders, and reading text and tables."""

from .errors import (
    AssumptionWarning,
    FormatError,
    InputError,
    MotionServeError,
    Remedy,
    describe_validation_error,
    flag,
)
from .file_reader import file_errors, load_bytes, read_small_text, read_toml
from .files import StrPath, atomic_path, check_folder_of, describe_placeholder, sha256_of
from .folders import CACHE_VARIABLE, cache_folder, data_folder
from .journal import append_to_journal, locked_folder, read_journal
from .json_file import parse_json, read_json
from .table import Table, count_number_cells, drop_partial_row, read_table
from .text import decode_text, line_number, numbered_lines, parse_number
from .workers import Workers, local_workers

__all__ = [
    "CACHE_VARIABLE",
    "AssumptionWarning",
    "FormatError",
    "InputError",
    "MotionServeError",
    "Remedy",
    "StrPath",
    "Table",
    "Workers",
    "append_to_journal",
    "atomic_path",
    "cache_folder",
    "check_folder_of",
    "count_number_cells",
    "data_folder",
    "decode_text",
    "describe_placeholder",
    "describe_validation_error",
    "drop_partial_row",
    "file_errors",
    "flag",
    "line_number",
    "load_bytes",
    "local_workers",
    "locked_folder",
    "numbered_lines",
    "parse_json",
    "parse_number",
    "read_journal",
    "read_json",
    "read_small_text",
    "read_table",
    "read_toml",
    "sha256_of",
]
