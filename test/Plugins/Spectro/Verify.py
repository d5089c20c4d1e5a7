"""Verify.py FILE...: has astropy verify the files, and prints each HDU's name, type and shape."""

# mypy: disable-error-code="import-not-found"
import sys

from astropy.io import fits

for path in sys.argv[1:]:
    with fits.open(path, checksum=True) as file:
        file.verify("exception")
        print(*(f"{hdu.name}:{hdu.data.dtype.name if hdu.is_image else 'table'}{list(hdu.data.shape)}" for hdu in file))
        assert all(hdu.verify_checksum() == hdu.verify_datasum() == 1 for hdu in file)
        header = file[0].header
        print(*(f"{key}={len(str(header[key]))}" for key in ("BUNIT", "LONGTEXT", "A LONG KEY")), header["HISTORY"][0])
