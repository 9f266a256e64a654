"""The default estimator: mutual information, its interval and its p-value from a table of counts.

Each variable's bins are halved again and again (`tree`). By the chain rule the information is the
sum of what each halving adds, and what chance adds to a halving is known exactly (`chance`,
`steps`). `summary` decides how far down that ladder the data can be believed.
"""
