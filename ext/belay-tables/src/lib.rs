//! Reading and writing CSV and Parquet.
#![deny(unsafe_code)]
