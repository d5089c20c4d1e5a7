"""Rewrite.py FOLDER: writes preproc-a.fits and psf.fits again in other forms, good and bad, with astropy."""

# mypy: disable-error-code="import-not-found"
import gzip
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from astropy.io import fits

os.chdir(sys.argv[1])
with fits.open("preproc-a.fits", memmap=False) as original:
    original.verify("exception")
    image, ivar, mask = (original[name].data.copy() for name in ("IMAGE", "IVAR", "MASK"))
    fibermap = original["FIBERMAP"].copy()
# Whole numbers, so that every type holds the same image. Only the mask hides the cosmic rays.
image = np.round(image)
ivar[mask != 0] = 1
header = fits.Header([("BUNIT", "electron"), ("LONGTEXT", "x" * 150), ("HIERARCH A LONG KEY", 3), ("HISTORY", "made")])


def write(name: str, **changes: Any) -> None:
    hdus = {
        "IMAGE": fits.ImageHDU(image, header),
        "IVAR": fits.ImageHDU(ivar),
        "MASK": fits.ImageHDU(mask),
        "FIBERMAP": fibermap,
    } | changes
    for key, hdu in hdus.items():
        if hdu is not None:
            hdu.name = key
    backwards = [hdu for hdu in hdus.values() if hdu is not None][::-1]
    fits.HDUList([fits.PrimaryHDU(), *backwards]).writeto(name, checksum=True)


write("plain.fits")
write("double.fits", IMAGE=fits.ImageHDU(image.astype("f8"), header), IVAR=fits.ImageHDU(ivar.astype("f8")))
write("integers.fits", IMAGE=fits.ImageHDU(image.astype("i2"), header), MASK=fits.ImageHDU(mask.astype("u4") << 31))
write(
    "tiled.fits",
    IMAGE=fits.CompImageHDU(image.astype("i4"), header, compression_type="HCOMPRESS_1"),
    IVAR=fits.CompImageHDU(ivar, compression_type="GZIP_2", quantize_level=0),
    MASK=fits.CompImageHDU(mask.astype("u1")),
)
with open("plain.fits", "rb") as plain, open("members.fits.gz", "wb") as packed:
    packed.write(gzip.compress(plain.read(50000)) + gzip.compress(plain.read()))
write("precise.fits", IMAGE=fits.ImageHDU(image.astype("f8") + 1e-3 / 3, header))
blank = image.astype("i4")
blank[70, 30] = -999999
write("blank.fits", IMAGE=fits.ImageHDU(blank, fits.Header([("BLANK", -999999)])))

write("no-ivar.fits", IVAR=None)
write("no-mask.fits", MASK=None, IVAR=fits.ImageHDU(np.where(mask == 0, ivar, 0)))
write("short-mask.fits", MASK=fits.ImageHDU(mask[1:]))
write("table-image.fits", IMAGE=fibermap.copy())

fibres = fits.Column("FIBER", "J", array=[7, 8, 9])
visits = fits.Column("VISITS", "PJ()", array=[[1], [2, 3], [4, 5, 6]])
write("heap.fits", FIBERMAP=fits.BinTableHDU.from_columns([fibres, visits]))
columns = [fits.Column("FIBER", "I4", array=[7, 8, 9]), fits.Column("VISITS", "I4", array=[1, 2, 4])]
write("ascii.fits", FIBERMAP=fits.TableHDU.from_columns(columns))
# The same table with two empty blocks before its heap. The image's HDUs follow it.
with fits.open("heap.fits") as heaped, open("heap.fits", "rb") as source, open("gap.fits", "wb") as gapped:
    table, place, whole = heaped[1].header, heaped.fileinfo(1), source.read()
    heap = place["datLoc"] + 3 * table["NAXIS1"]
    table.update(THEAP=3 * table["NAXIS1"] + 5760, PCOUNT=table["PCOUNT"] + 5760)
    gapped.write(whole[: place["hdrLoc"]] + table.tostring().encode() + whole[place["datLoc"] : heap])
    gapped.write(bytes(5760) + whole[heap:])


def write_psf(name: str, change: Callable[[Any], None]) -> None:
    with fits.open("psf.fits") as psf:
        psf.verify("exception")
        change(psf)
        psf.writeto(name)


fits.PrimaryHDU(header=fits.Header([("PSFTYPE", "GAUSS-HERMITE"), ("PSFVER", "2")])).writeto("psf-version.fits")
write_psf("psf-type.fits", lambda psf: psf["PSF"].header.set("PSFTYPE", "SPOTGRID"))
write_psf("psf-degree.fits", lambda psf: psf["PSF"].header.set("LEGDEG", 5))
write_psf("psf-keyword.fits", lambda psf: psf["PSF"].header.remove("HSIZEX"))
write_psf("psf-traces.fits", lambda psf: setattr(psf["YTRACE"], "data", psf["YTRACE"].data[1:]))
write_psf("psf-sigma.fits", lambda psf: setattr(psf["PSF"], "data", psf["PSF"].data[1:]))
write_psf("psf-short.fits", lambda psf: setattr(psf["PSF"], "data", psf["PSF"].data[:3]))
