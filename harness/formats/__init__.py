"""Other tools' formats, and tables for papers and spreadsheets."""
