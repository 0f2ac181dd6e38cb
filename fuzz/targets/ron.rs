#![no_main]

cltape_fuzz::fuzz!(ron);
