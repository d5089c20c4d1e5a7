"""Verify.py FILE...: has astropy verify the files, and prints each HDU's name, type and shape."""

# mypy: disable-error-code="import-not-found"
import sys

from astropy.io import fits

for path in sys.argv[1:]:
    with fits.open(path, checksum=True) as file:
        file.verify("exception")
        print(*(f"{hdu.name}:{hdu.data.dtype.name if hdu.is_image else 'table'}{list(hdu.data.shape)}" for hdu in file))
        print(*(f"{key}={len(str(file[0].header[key]))}" for key in ("BUNIT", "LONGTEXT", "A LONG KEY", "HISTORY")))
