#!/usr/bin/env python3
"""Build the labelled facility set: records.jsonl.gz, settings.toml and pairs.csv.

The record ids of the facility files are row numbers, so pairs.csv is valid only for the files that ../README.md lists.
"""

import argparse
import csv
import gzip
import io
import itertools
import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Row = dict[str, str]
"""A row of an input file, keyed by column name."""
Record = dict[str, str]
"""A bulk item, keyed by field name."""
GridCell = tuple[int, int]

GRID_CELL_DEGREES = 0.01
CULTURE_CATEGORIES = {"여행지", "박물관", "미술관", "문예회관"}
PET_TOUR_CATEGORIES = {"관광지", "문화시설"}
MARKET_NAME_PATTERN = re.compile(r"(시장|상가|상점가)\)?$")


def read_gzip_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """Return the decompressed content of `path`, decoded as `encoding`."""
    return gzip.decompress(path.read_bytes()).decode(encoding)


def read_csv_rows(path: Path, encoding: str = "cp949") -> list[Row]:
    """Return the rows of the gzipped CSV file at `path`."""
    return list(csv.DictReader(io.StringIO(read_gzip_text(path, encoding), newline="")))


def read_xlsx_rows(path: Path) -> list[Row]:
    """Return the rows of the first sheet of the workbook at `path`, which must use inline strings."""
    with zipfile.ZipFile(path) as archive:
        sheet = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
    header, *rows = [
        {cell.attrib["r"].rstrip("0123456789"): "".join(cell.itertext()) for cell in row}
        for row in sheet.iterfind(".//{*}row")
    ]
    return [{title: row.get(column, "") for column, title in header.items()} for row in rows]


def read_malformed_json_rows(path: Path) -> list[Row]:
    """Return the `records` array of the gzipped CP949 JSON file at `path`, whose values contain unescaped quotes."""
    body = read_gzip_text(path, "cp949").split('"records":[')[1]
    return [dict(re.findall(r'"([^",:]+)":"(.*?)"(?=,"[^",:]+":|\})', row, re.DOTALL)) for row in body.split("{")[1:]]


def read_malformed_xml_rows(path: Path) -> list[Row]:
    """Return the `record` elements of the gzipped XML file at `path`, which has invalid and unclosed tags."""
    rows = read_gzip_text(path).split("<record>")[1:]
    return [dict(re.findall(r"<([^<>/]+)>([^<]*)</\1>", row)) for row in rows]


def get_first_value(row: Row, *columns: str) -> str:
    """Return the first non-empty value of `columns` in `row`, with whitespace collapsed, or an empty string."""
    return next(filter(None, (" ".join((row.get(column) or "").split()) for column in columns)), "")


def drop_empty_fields(record: Record) -> Record:
    """Return a copy of `record` without its empty fields."""
    return {field: value for field, value in record.items() if value}


def compute_grid_cell(record: Record) -> GridCell | None:
    """Return the grid cell of `record`, or None if its position is missing or outside Korea."""
    try:
        latitude, longitude = float(record["lat"]), float(record["lon"])
    except (KeyError, ValueError):
        return None
    if not (33 < latitude < 39 and 124 < longitude < 132):
        return None
    return int(latitude / GRID_CELL_DEGREES), int(longitude / GRID_CELL_DEGREES)


def compute_nearby_cells(records: list[Record]) -> set[GridCell]:
    """Return the grid cells of `records`, and the eight neighbours of each."""
    return {
        (row + row_offset, column + column_offset)
        for row, column in filter(None, map(compute_grid_cell, records))
        for row_offset, column_offset in itertools.product((-1, 0, 1), repeat=2)
    }


def read_facility_records(input_directory: Path) -> Iterator[Record]:
    """Yield a record for each named row of the facility files in `input_directory`."""
    tables: list[tuple[str, str, list[Row]]] = [
        ("STD_PARKS", "공원명", read_csv_rows(input_directory / "std_parks.csv.gz")),
        ("STD_PARKING", "주차장명", read_csv_rows(input_directory / "std_parking.csv.gz")),
        # The source name has no MOIS_ prefix, because that prefix marks a licence register.
        ("PUBLIC_TOILETS", "화장실명", read_xlsx_rows(input_directory / "mois_toilets.xlsx")),
        ("STD_MARKETS", "시장명", read_csv_rows(input_directory / "std_markets.csv.gz")),
        ("STD_SIGHTS", "관광지명", json.loads(read_gzip_text(input_directory / "std_sights.json.gz"))["records"]),
        ("STD_SIGHTS_OLD", "관광지명", read_malformed_json_rows(input_directory / "std_sights_old.json.gz")),
        ("STD_LIBRARIES", "도서관명", read_malformed_xml_rows(input_directory / "std_libraries_2016.xml.gz")),
        ("SEOUL_CULTURE", "문화시설명", read_csv_rows(input_directory / "seoul_culture.csv.gz", "utf-8-sig")),
    ]
    for source, name_column, rows in tables:
        for row_number, row in enumerate(rows, 1):
            # In this file, a row without a numeric 번호 is the continuation of an overlong cell.
            if source == "SEOUL_CULTURE" and not get_first_value(row, "번호").isdigit():
                continue
            record = {
                "source": source,
                "sourceId": str(row_number),
                "name": get_first_value(row, name_column),
                "addressRoad": get_first_value(row, "소재지도로명주소", "주소"),
                "addressJibun": get_first_value(row, "소재지지번주소"),
                "lat": get_first_value(row, "위도", "WGS84위도"),
                "lon": get_first_value(row, "경도", "WGS84경도"),
                "tel": get_first_value(row, "전화번호", "관리기관전화번호", "도서관전화번호"),
            }
            if record["lat"] and record["lon"]:
                record["coordSource"] = "ORIGINAL"
            if record["name"]:
                yield drop_empty_fields(record)


def read_pet_friendly_records(data_directory: Path) -> Iterator[Record]:
    """Yield the sights, museums, halls and markets of CULTURE_CSV and PET_TOUR in `data_directory`."""
    pet_tour_items = json.loads(read_gzip_text(data_directory / "data/pet_tour/pets.json.gz"))
    pet_tour_ids = {
        item["id"] for item in pet_tour_items if item["cat"] in PET_TOUR_CATEGORIES or "시장" in item["title"]
    }
    for line in read_gzip_text(data_directory / "quality/records.jsonl.gz").splitlines():
        record = json.loads(line)
        is_culture_match = record["source"] == "CULTURE_CSV" and record.get("lcls2") in CULTURE_CATEGORIES
        is_pet_tour_match = record["source"] == "PET_TOUR" and record["sourceId"] in pet_tour_ids
        if is_culture_match or is_pet_tour_match:
            yield record


def read_tour_api_records(input_directory: Path) -> Iterator[Record]:
    """Yield the attractions, cultural facilities and markets of the TourAPI files in `input_directory`."""
    for file_stem in ("12_attractions", "14_culture", "38_shopping"):
        for item in json.loads(read_gzip_text(input_directory / f"{file_stem}.json.gz"))["items"]:
            if file_stem == "38_shopping" and not MARKET_NAME_PATTERN.search(item["title"]):
                continue
            record = {
                "source": "TOUR_API",
                "sourceId": item["contentid"],
                "name": item["title"],
                "addressRoad": item["addr1"],
                "lat": item["mapy"],
                "lon": item["mapx"],
                "coordSource": "ORIGINAL",
                "tel": item["tel"],
                "lcls1": item["lclsSystm1"],
                "lcls2": item["lclsSystm2"],
                "lcls3": item["lclsSystm3"],
            }
            yield drop_empty_fields(record)


def build_labelled_set(data_directory: Path, output_directory: Path) -> None:
    """Write the facility set to `output_directory`, from the files in `data_directory`."""
    facility_records = list(read_facility_records(data_directory / "data/unmapped"))
    declared_sources = list(dict.fromkeys(record["source"] for record in facility_records))
    nearby_cells = compute_nearby_cells(facility_records)
    catalogue_records = itertools.chain(
        read_pet_friendly_records(data_directory), read_tour_api_records(data_directory / "data/tourapi_seoul")
    )
    records = facility_records + [record for record in catalogue_records if compute_grid_cell(record) in nearby_cells]
    json_lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)

    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "records.jsonl.gz").write_bytes(gzip.compress(json_lines.encode(), mtime=0))
    (output_directory / "settings.toml").write_text(
        "# Declares the sources of records.jsonl.gz that are not built in.\n"
        f"[sources]\ndeclared = {json.dumps(declared_sources)}\n",
        encoding="utf-8",
    )
    shutil.copyfile(Path(__file__).with_name("pairs.csv"), output_directory / "pairs.csv")


def main() -> None:
    """Parse the command line and build the set. Exit with status 1 if a file cannot be read or written."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", metavar="DATA_DIRECTORY", type=Path, help="contains data/ and quality/")
    parser.add_argument("output_directory", metavar="OUTPUT_DIRECTORY", type=Path, help="created if it is missing")
    arguments = parser.parse_args()
    try:
        build_labelled_set(arguments.data_directory, arguments.output_directory)
    except OSError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
