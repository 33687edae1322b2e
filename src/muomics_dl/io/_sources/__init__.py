"""The layouts of particular producers, such as cBioPortal and the GDC."""
