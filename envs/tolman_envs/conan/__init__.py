"""Conan, after Xu et al. (2023): a vandal leaves traces, and a detective infers what it did."""
