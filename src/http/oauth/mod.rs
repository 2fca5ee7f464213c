//! The OAuth server's endpoints: those that a browser visits, and those that a client calls.

mod browser;
mod client;

pub(super) use self::{
    browser::{authorize, callback, consent},
    client::{register, revoke, token},
};
