//! The `spirel` command, run as its users run it. The scripts need a Unix shell.
#![cfg(unix)]

mod files;
mod inspecting;
mod kernels;
mod layouts;
mod manual;
mod shell;
