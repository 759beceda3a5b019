"""Rows from Parquet files."""

from collections.abc import Iterator
from itertools import count

from hvsm.corpus.columns import no_such_column
from hvsm.corpus.limits import check_compression
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.streams import Stream
from hvsm.errors import MissingDependencyError

_BATCH_ROWS = 64  # Few, since one row may be a book.
_USUAL_RATIO = 20


def parquet_rows(stream: Stream, options: ReadOptions) -> Iterator[Record]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise MissingDependencyError(
            f"{stream.name}: Parquet needs an optional package: pip install 'hvsm[parquet]'"
        ) from None
    with stream.parsed_as("Parquet") as file:
        table = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        packed, stated = file.seek(0, 2), sum(group.total_byte_size for group in groups)
        check_compression(stream.name, packed=packed, unpacked=stated)
        names = []
        for column in table.schema_arrow:
            if "binary" in str(column.type):
                options.skip("part", f"{stream.name}, column {column.name!r}", "holds binary data")
            else:
                names.append(column.name)
        for wanted in options.columns.absent(names):
            if "." not in wanted:
                raise no_such_column(stream.name, wanted, names)
        # The stated size counts a repeated value once, so the rows are measured as they come.
        size = _BATCH_ROWS if stated < max(_USUAL_RATIO * packed, 1 << 20) else 1
        unpacked, numbers = 0, count(1)
        for batch in table.iter_batches(size, columns=names, use_threads=False):
            unpacked += batch.nbytes
            check_compression(stream.name, packed=packed, unpacked=unpacked)
            for row in batch.to_pylist():
                yield f"{stream.name}, row {next(numbers)}", row
