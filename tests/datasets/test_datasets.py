"""The bundled cohort, and downloads from a server on loopback."""

import gzip
import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

import muomics_dl as mu
from muomics_dl.datasets import _download

A, B = "TCGA-A3-0001", "TCGA-A3-0002"
RNA = "/TCGA.KIRC.sampleMap/HiSeqV2.gz"


def test_acc():
    mdata = mu.datasets.acc()
    assert {mod: (*adata.shape, adata.uns["kind"]) for mod, adata in mdata.mod.items()} == {
        "cna": (90, 198, "copy_number"),
        "mirna": (80, 471, "counts"),
        "protein": (46, 33, "continuous"),
        "rna": (79, 198, "counts"),
    }
    columns = ["os_days", "os_event", "age", "sex", "stage", "subtype_coc"]
    assert mdata.obs.loc["TCGA-OR-A5J1", columns].tolist() == [1355, 1, 58, "male", "II", "COC3"]
    assert mdata["mirna"].to_df().loc["TCGA-OR-A5J1", "hsa-let-7a-1"] == 76213
    assert "subtype" not in mdata.obs


def test_acc_is_small():
    tables = Path(mu.__file__).parent / "datasets" / "acc_tables"
    assert 0 < sum(path.stat().st_size for path in tables.iterdir()) < 200_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append(path)
        if path not in self.server.files:
            self.send_error(self.server.absent)
            return
        if path in self.server.busy:
            self.server.busy.remove(path)
            self.send_error(403)
            return
        body = self.server.files[path]
        self.send_response(200)
        if self.server.states_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-9] if path == self.server.cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_download, "_PAUSES_SECONDS", (0, 0))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("ReactomePathways.gmt", "Hypoxia\tR-HSA-1\tVEGFA\tCA9\n")
    files = {
        RNA: f"sample\t{A}-01\t{A}-11\t{B}-01\nTP53\t1.5\t9\t2.5\n",
        "/TCGA.KIRC.sampleMap/KIRC_clinicalMatrix": (
            f"sampleID\tgender\tOS\tOS.time\n{A}-01\tMALE\t0\t5\n{B}-01\tFEMALE\t0\t5\n"
        ),
        "/survival/KIRC_survival.txt": f"sample\tOS\tOS.time\n{A}-01\t1\t100\n{B}-01\t0\t200\n",
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files = {path: text.encode() for path, text in files.items()}
        httpd.files |= {RNA: gzip.compress(httpd.files[RNA]), "/sets.zip": archive.getvalue()}
        httpd.requests, httpd.cut, httpd.states_length = [], None, True
        httpd.absent, httpd.busy = 404, []
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def test_tcga_downloads_once(server, tmp_path):
    mdata = mu.datasets.tcga("kirc", url=server.url, cache=tmp_path)
    assert list(mdata.mod) == ["rna"]
    assert mdata["rna"].to_df()["TP53"].to_dict() == {A: 1.5, B: 2.5}
    assert mdata.obs.loc[A, ["os_days", "os_event", "sex"]].tolist() == [100, 1, "male"]

    server.requests.clear()
    normals = mu.datasets.tcga("KIRC", samples="normal", url=server.url, cache=tmp_path)
    assert normals["rna"].X.tolist() == [[9]]
    assert not set(server.requests) & set(server.files)


def table(patients):
    ids = "\t".join(f"TCGA-A3-{i:04}-01" for i in range(1, patients + 1))
    return gzip.compress((f"sample\t{ids}\ncg1" + "\t0.5" * patients + "\n").encode())


@pytest.mark.parametrize(("newer", "expected"), [(3, 20), (19, 19), (0, 20)])
def test_each_study_gets_its_own_platform(server, tmp_path, newer, expected):
    server.files["/TCGA.KIRC.sampleMap/HumanMethylation27.gz"] = table(20)
    if newer:
        server.files["/TCGA.KIRC.sampleMap/HumanMethylation450.gz"] = table(newer)
    mdata = mu.datasets.tcga("KIRC", mods="methylation", url=server.url, cache=tmp_path)
    assert mdata.n_obs == expected
    assert len(list(tmp_path.rglob("HumanMeth*.gz"))) == 1
    if newer:
        left = f"left out, with its {20 + newer - expected} patients"
        assert left in mu.get.reading(mdata)["decision"].tolist()
        asked = {"mods": "methylation", "platforms": {"methylation": "HumanMethylation450"}}
        assert mu.datasets.tcga("KIRC", url=server.url, cache=tmp_path, **asked).n_obs == newer


def test_a_refusal_is_tried_again_and_never_cached(server, tmp_path):
    server.absent, server.busy = 403, [RNA, RNA]
    assert list(mu.datasets.tcga("KIRC", url=server.url, cache=tmp_path).mod) == ["rna"]
    server.files["/TCGA.KIRC.sampleMap/miRNA_GA_gene.gz"] = table(2)
    assert list(mu.datasets.tcga("KIRC", url=server.url, cache=tmp_path).mod) == ["mirna", "rna"]


def test_the_cache_serves_when_the_hub_is_down(server, tmp_path, caplog):
    mu.datasets.tcga("KIRC", url=server.url, cache=tmp_path)
    server.shutdown()
    server.server_close()
    assert mu.datasets.tcga("KIRC", url=server.url, cache=tmp_path)["rna"].n_obs == 2
    assert "out of reach" in caplog.text


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize("cut", [RNA, "/survival/KIRC_survival.txt"])
def test_an_interrupted_download_leaves_nothing(server, tmp_path, states_length, cut):
    server.cut, server.states_length = cut, states_length
    with pytest.raises(OSError, match=f"Could not download .*{Path(cut).name}"):
        mu.datasets.tcga("KIRC", mods="rna", url=server.url, cache=tmp_path)
    kept = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert kept <= {"KIRC_clinicalMatrix", "KIRC_survival.txt", "HiSeqV2.gz.header"} - {
        Path(cut).name
    }

    server.cut = None
    assert mu.datasets.tcga("KIRC", mods="rna", url=server.url, cache=tmp_path).n_obs == 2


def test_tcga_refuses_before_it_downloads(server, tmp_path):
    for code, mods in (("KIDNEY", None), ("KIRC", ["rna", "lipids"]), ("KIRC", [])):
        with pytest.raises(ValueError, match="is not known"):
            mu.datasets.tcga(code, mods=mods, url=server.url, cache=tmp_path)
    assert server.requests == []
    with pytest.raises(FileNotFoundError, match="RPPA"):
        mu.datasets.tcga("KIRC", mods="protein", url=server.url, cache=tmp_path)


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o077, 0o600)])
def test_the_umask_says_who_may_read_the_cache(server, tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        mu.datasets.tcga("KIRC", mods="rna", url=server.url, cache=tmp_path)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()} == {mode}


def test_reactome(server, tmp_path):
    url, whole = f"{server.url}/sets.zip", server.files["/sets.zip"]
    server.files["/sets.zip"] = b"<html>Please log in</html>\n"
    with pytest.raises(OSError, match="Could not download"):
        mu.datasets.reactome(url=url, cache=tmp_path)
    server.files["/sets.zip"] = whole
    server.requests.clear()
    for _ in range(2):
        assert mu.datasets.reactome(url=url, cache=tmp_path) == {"Hypoxia": ["VEGFA", "CA9"]}
    assert len(server.requests) == 1
