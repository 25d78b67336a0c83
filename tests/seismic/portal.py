"""A stand-in for MAST's portal, as https://mast.stsci.edu/api/v0/ describes it."""

import io
import json

import numpy as np
from astropy.io import fits
from astropy.table import Table
from loopback import Reply

INVOKE = "mast.stsci.edu/api/v0/invoke"
COLUMNS = "mast.stsci.edu/portal/Mashup/Mashup.asmx/columnsconfig"
DOWNLOAD = "mast.stsci.edu/api/v0.1/Download/file"
SESAME = "cds.unistra.fr/cgi-bin/nph-sesame"


def to_bytes(*hdus):
    fits.HDUList(list(hdus)).writeto(buffer := io.BytesIO())
    return buffer.getvalue()


def mission_file(start, pipeline="Kepler", flux=None):
    flux = np.full(200, 2.0) if flux is None else flux
    # A desaturation spoils a point; a cosmic ray that was corrected does not.
    flags = np.pad([32, 8192 * (pipeline != "QLP")], (0, flux.size - 2))
    columns = {"TIME": start + np.arange(flux.size) / 48, "QUALITY": flags}
    if pipeline == "QLP":
        columns |= {"SAP_FLUX": flux / flux.mean(), "KSPSAP_FLUX": flux * 0 + 1}
    else:
        columns |= {"SAP_FLUX": flux * 0 + 1, "PDCSAP_FLUX": flux}
    is_kepler = pipeline in ("Kepler", "K2", "EVEREST", "K2SFF")
    header = fits.Header({"TELESCOP": "Kepler" if is_kepler else "TESS"})
    return to_bytes(fits.PrimaryHDU(header=header), fits.table_to_hdu(Table(columns)))


class Portal:
    """MAST's services over a few observations, and Sesame with one name."""

    def __init__(self, archive):
        self.observations, self.products, self.files = [], [], {}
        self.page_rows = 50_000
        text = {"type": "string"}
        archive.route(
            COLUMNS, json.dumps({"target_name": text, "dataproduct_type": text})
        )
        archive.route(INVOKE, self.invoke)
        archive.route(DOWNLOAD, self.download)
        archive.route(SESAME, "#! *** Nothing found ***\n")

    def add(self, target, pipeline, files, *, flux=None, **columns):
        obsid = len(self.observations)
        row = {"obsid": obsid, "target_name": target, "provenance_name": pipeline}
        row |= {"s_ra": 290, "s_dec": 40, "t_exptime": 1800, "sequence_number": None}
        self.observations.append(row | {"dataproduct_type": "timeseries"} | columns)
        for name in files:
            product = {
                "obsID": obsid,
                "productFilename": name,
                "dataURI": f"mast:{name}",
            }
            self.products.append(product)
            self.files[name] = mission_file(100 * len(self.files), pipeline, flux)

    def download(self, request):
        name = request.query["uri"].removeprefix("mast:")
        return self.files.get(name, Reply(status=404))

    def invoke(self, request):
        asked = json.loads(request.query["request"])
        rows = self.rows(asked["service"], asked["params"])
        size, page = min(self.page_rows, asked["pagesize"]), asked["page"]
        paging = {"page": page, "pagesFiltered": -(-len(rows) // size)}
        data = rows[(page - 1) * size : page * size]
        return json.dumps({"status": "COMPLETE", "data": data, "paging": paging})

    def rows(self, service, parameters):
        if service == "Mast.Caom.Products":
            wanted = parameters["obsid"].split(",")
            return [row for row in self.products if str(row["obsID"]) in wanted]
        rows = self.observations
        if service == "Mast.Caom.Filtered.Position":
            _, dec, radius = map(float, parameters["position"].split(","))
            # An observation matches if its aperture, here 20″, reaches the circle.
            rows = [row for row in rows if abs(row["s_dec"] - dec) < radius + 0.0055]
        else:
            assert service == "Mast.Caom.Filtered"
        for one in parameters["filters"]:
            rows = [row for row in rows if row[one["paramName"]] in one["values"]]
        return rows
