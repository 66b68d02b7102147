//! The built-in functions and states, a folder or file for each family.

// A declaration has as many parameters as the Salt function that it stands for.
#![allow(clippy::too_many_arguments)]

pub(crate) mod acl;
pub(crate) mod alias;
pub(crate) mod alternatives;
pub(crate) mod ansible;
pub(crate) mod archive;
pub(crate) mod beacons;
pub(crate) mod cache;
pub(crate) mod cmd;
pub(crate) mod config;
pub(crate) mod cp;
pub(crate) mod cron;
pub(crate) mod debconf;
pub(crate) mod defaults;
pub(crate) mod disk;
pub(crate) mod dnsutil;
pub(crate) mod environ;
pub(crate) mod event;
pub(crate) mod file;
pub(crate) mod gem;
pub(crate) mod git;
pub(crate) mod grains;
pub(crate) mod group;
pub(crate) mod hashutil;
pub(crate) mod hosts;
pub(crate) mod http;
pub(crate) mod ini;
pub(crate) mod iptables;
pub(crate) mod jinja;
pub(crate) mod key;
pub(crate) mod kmod;
pub(crate) mod locale;
pub(crate) mod log;
pub(crate) mod matching;
pub(crate) mod mine;
pub(crate) mod minion;
pub(crate) mod module;
pub(crate) mod mount;
pub(crate) mod network;
pub(crate) mod npm;
mod order;
pub(crate) mod pillar;
pub(crate) mod pip;
pub(crate) mod pkg;
pub(crate) mod pkgrepo;
pub(crate) mod postgres;
pub(crate) mod ps;
pub(crate) mod publish;
pub(crate) mod random;
pub(crate) mod reg;
pub(crate) mod salt;
pub(crate) mod saltutil;
pub(crate) mod schedule;
pub(crate) mod sdb;
pub(crate) mod service;
pub(crate) mod slsutil;
pub(crate) mod ssh;
pub(crate) mod state;
pub(crate) mod stateconf;
pub(crate) mod status;
pub(crate) mod sys;
pub(crate) mod sysctl;
pub(crate) mod system;
pub(crate) mod test;
pub(crate) mod timezone;
pub(crate) mod user;
pub(crate) mod virtualenv;

use crate::Module;

/// A family may offer several modules, as `ssh` offers `ssh_auth` and `ssh_known_hosts`.
pub(crate) const FAMILIES: &[&[Module]] = &[
    acl::MODULES,
    alias::MODULES,
    alternatives::MODULES,
    ansible::MODULES,
    archive::MODULES,
    beacons::MODULES,
    cache::MODULES,
    cmd::MODULES,
    config::MODULES,
    cp::MODULES,
    cron::MODULES,
    debconf::MODULES,
    defaults::MODULES,
    disk::MODULES,
    dnsutil::MODULES,
    environ::MODULES,
    event::MODULES,
    file::MODULES,
    gem::MODULES,
    git::MODULES,
    grains::MODULES,
    group::MODULES,
    hashutil::MODULES,
    hosts::MODULES,
    http::MODULES,
    ini::MODULES,
    iptables::MODULES,
    jinja::MODULES,
    key::MODULES,
    kmod::MODULES,
    locale::MODULES,
    log::MODULES,
    matching::MODULES,
    mine::MODULES,
    minion::MODULES,
    module::MODULES,
    mount::MODULES,
    network::MODULES,
    npm::MODULES,
    pillar::MODULES,
    pip::MODULES,
    pkg::MODULES,
    pkgrepo::MODULES,
    postgres::MODULES,
    ps::MODULES,
    publish::MODULES,
    random::MODULES,
    salt::MODULES,
    saltutil::MODULES,
    schedule::MODULES,
    sdb::MODULES,
    service::MODULES,
    slsutil::MODULES,
    ssh::MODULES,
    state::MODULES,
    stateconf::MODULES,
    status::MODULES,
    sys::MODULES,
    sysctl::MODULES,
    system::MODULES,
    test::MODULES,
    timezone::MODULES,
    user::MODULES,
    virtualenv::MODULES,
];

/// What only Windows has.
pub(crate) const WINDOWS_FAMILIES: &[&[Module]] = &[cmd::WINDOWS_MODULES, reg::MODULES, service::WINDOWS_MODULES];
