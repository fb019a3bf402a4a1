"""Reading, writing and encoding tables, and checking a new table against the one fitted on."""

from surefit.tables.design import Design, prepare
from surefit.tables.drift import Checked, check_table
from surefit.tables.encoding import Encoding, Profile
from surefit.tables.features import Feature
from surefit.tables.large_design import LargeDesign, spool_design
from surefit.tables.large_table import LargeTable, open_large
from surefit.tables.notes import Note
from surefit.tables.options import ColumnFormat, Dialect, ReadOptions
from surefit.tables.outputs import atomic_write, check_outputs
from surefit.tables.reading import open_table, read_table
from surefit.tables.roles import Role
from surefit.tables.table import Table
from surefit.tables.targets import Target
from surefit.tables.writing import beside, check_room, table_format, write_beside, write_table

__all__ = [
    "Checked",
    "ColumnFormat",
    "Design",
    "Dialect",
    "Encoding",
    "Feature",
    "LargeDesign",
    "LargeTable",
    "Note",
    "Profile",
    "ReadOptions",
    "Role",
    "Table",
    "Target",
    "atomic_write",
    "beside",
    "check_outputs",
    "check_room",
    "check_table",
    "open_large",
    "open_table",
    "prepare",
    "read_table",
    "spool_design",
    "table_format",
    "write_beside",
    "write_table",
]
