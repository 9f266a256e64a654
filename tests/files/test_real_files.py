"""The public data files read as their sources describe them."""

from datetime import date, time

import polars as pl

from infometer.sources.files.read import read_file


def test_mushrooms(shared_data):
    table = read_file(shared_data / "mushrooms.csv")
    assert (table.frame.shape, table.notes) == ((8124, 23), [])
    assert (table.frame["stalk_root"] == "?").sum() == 2480


def test_telco(shared_data):
    table = read_file(shared_data / "Telco-Customer-Churn.csv")
    assert (table.frame.shape, table.notes) == ((7043, 21), [])
    assert (table.frame["TotalCharges"].dtype, table.frame["TotalCharges"].null_count()) == (pl.Float64, 11)


def test_bank(shared_data):
    table = read_file(shared_data / "bank-additional.csv")
    assert table.frame.shape == (4118, 21)
    assert table.notes == ["Set aside 1 ragged row: line 782 has 20 fields where the table has 21."]
    assert table.frame["cons.price.idx"][0] == 92.893
    assert table.frame.height - table.frame.drop_nulls().height == 20


def test_air_quality(shared_data):
    table = read_file(shared_data / "AirQualityUCI.csv")
    assert (table.frame.shape, table.notes) == ((9357, 15), [])
    assert table.frame.row(0)[:6] == (date(2004, 3, 10), time(18), 2.6, 1360, 150, 11.9)


def test_counts_and_labels_written_by_r(shared_data):
    counts = read_file(shared_data / "sc_celseq2_5cl_p1.count.csv.gz").frame
    labels = read_file(shared_data / "sc_celseq2_5cl_p1.metadata.csv.gz").frame
    assert counts.shape == (15564, 298)
    assert counts.columns == ["row_name", *labels["row_name"]]
    assert set(counts.dtypes[1:]) == {pl.Int64}
    assert labels["cell_line_demuxlet"].n_unique() == 5
