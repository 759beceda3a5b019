"""Rows from Parquet files."""

from collections.abc import Iterator

from hvsm.corpus.columns import no_such_column
from hvsm.corpus.limits import check_compression
from hvsm.corpus.reading import Reading, Record
from hvsm.corpus.streams import Stream
from hvsm.errors import MissingDependencyError

_BATCH_ROWS = 64  # Few, since one row may be a book.


def parquet_rows(stream: Stream, reading: Reading) -> Iterator[Record]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise MissingDependencyError(
            f"{stream.name}: Parquet needs an optional package: pip install 'hvsm[parquet]'"
        ) from None
    with stream.parsed_as("Parquet") as file:
        table = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        check_compression(stream.name, packed=file.seek(0, 2), unpacked=unpacked)
        names = []
        for column in table.schema_arrow:
            if "binary" in str(column.type):
                reading.skip("part", f"{stream.name}, column {column.name!r}", "holds binary data")
            else:
                names.append(column.name)
        for wanted in reading.columns.absent(names):
            if "." not in wanted:
                raise no_such_column(stream.name, wanted, names)
        batches = table.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield f"{stream.name}, row {number}", row
