"""The report: a brand and a period on one page that can be printed, saved or mailed."""
