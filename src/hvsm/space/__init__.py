"""The mathematics of the hyper-vector space. Equation numbers are the H-VSM paper's. No I/O."""
