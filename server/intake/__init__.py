"""From an upload to de-identified scans."""
