"""What a judgment reads, and the findings and verdicts that it leaves."""
