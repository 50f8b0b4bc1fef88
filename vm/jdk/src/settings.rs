//! What the class library can ask about the way the VM was started.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use crate::{Assertion, Controls, Verbose};

/// Where the JDK's tools meet a VM, whatever `java.io.tmpdir` says.
pub(crate) const MEETING_PLACE: &str = "/tmp";

pub(crate) struct Settings {
    pub jdk: PathBuf,
    pub java_home: PathBuf,
    pub properties: Vec<(String, String)>,
    pub vm_arguments: Vec<String>,
    pub controls: Box<dyn Controls>,
    pub assertions: Vec<Assertion>,
    pub verbose: Verbose,
    pub is_attachable: bool,
    /// Since 1970.
    pub started: Duration,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

impl Settings {
    pub fn install(self) {
        SETTINGS.get_or_init(|| self);
    }

    /// The value that the launcher gave a system property.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }
}

/// The settings, unless the VM is still being made.
pub(crate) fn installed_settings() -> Option<&'static Settings> {
    SETTINGS.get()
}

pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().expect("the settings are installed before any Java code runs")
}
