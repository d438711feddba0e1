//! Tests of Spirel as a whole, with a module for each topic. They share one binary because linking is slow.

mod builder;
mod cases;
mod execution;
mod files;
mod front;
mod handles;
mod kernels;
mod link;
mod mutation;
mod opt;
mod random;
mod reconvergence;
mod retarget;
mod support;
