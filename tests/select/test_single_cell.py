"""Measurements whose labels are kept apart."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import infometer as im

RANDOM = np.random.default_rng(0)
CELLS, GENES = [f"cell{at}" for at in range(200)], ["A", "B", "C"]
STATE = pd.DataFrame({"state": RANDOM.choice(["T", "B"], 200)}, CELLS)
COUNTS = pd.DataFrame(RANDOM.poisson(1 + np.outer(STATE["state"] == "T", [0, 4, 1])), CELLS, GENES)


def expected():
    return im.rank(COUNTS, STATE["state"]).table


def test_anndata_and_its_layers(tmp_path):
    cells = anndata.AnnData(np.ones((200, 3)), STATE.copy(), pd.DataFrame(index=GENES))
    cells.layers["counts"] = sparse.csr_matrix(COUNTS.to_numpy())
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    for data in (cells, path):
        assert im.rank(data, "state", layer="counts").table.equals(expected())
    assert im.rank(cells, "state").table["note"].to_list() == ["constant"] * 3
    with pytest.raises(im.InputError, match="Did you mean 'counts'"):
        im.rank(cells, "state", layer="count")


@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_labels_are_joined_by_name(tmp_path, genes_in_rows):
    (COUNTS.T if genes_in_rows else COUNTS).to_csv(counts := tmp_path / "counts.csv")
    STATE.sample(frac=1, random_state=0).to_csv(labels := tmp_path / "labels.csv")
    assert im.rank(counts, "state", labels=labels).table.equals(expected())
    STATE.rename({"cell7": "cell-7"}).to_csv(labels)
    with pytest.raises(im.InputError, match="1 of the table's 200 names are not in the labels: 'cell7'"):
        im.rank(counts, "state", labels=labels)
