"""One adapter per outside service. Each owns its time-outs, retries and paging."""
