//! Which lines an output wants: `gc*,gc+age=trace`.

use crate::spelling;

/// The names that HotSpot 17 accepts as tags, and `explain`, so that a misspelt tag is an error and one that Midden
/// lacks is not.
const KNOWN_TAGS: &str = "\
    add age alloc annotation arguments attach barrier biasedlocking blocks bot breakpoint bytecode cds census class \
    classhisto cleanup codecache compaction compilation condy constantpool constraints container coops cpu cset data \
    datacreation dcmd decoder defaultmethods director dump dynamic ergo event exceptions exit explain fingerprint \
    free freelist gc handshake hashtables heap humongous ihop iklass indy init inlining install interpreter itables \
    jfr jit jni jvmci jvmti lambda library liveness load loader logging malloc map mark marking membername memops \
    metadata metaspace methodcomparator methodhandles mirror mmu module monitorinflation monitormismatch nestmates \
    nmethod nmt normalize numa objecttagging obsolete oldobject oom oopmap oops oopstorage os owner pagesize parser \
    patch path perf periodic phases plab placeholders preorder preview promotion protectiondomain ptrqueue purge \
    record redefine ref refine region reloc remset resolve safepoint sampling scavenge sealed setting smr \
    stackbarrier stackmap stacktrace stackwalk start startup startuptime state stats streaming stringdedup \
    stringtable subclass survivor suspend sweep symboltable system table task thread throttle time timer tlab \
    tracking trimnative unload unshareable update valuebasedclasses verification verify vmmutex vmoperation vmthread \
    vtables vtablestubs workgang";

/// How much a line matters. No line is as high as `Off`, so selecting that selects none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

impl Level {
    const ALL: [Self; 6] = [Self::Trace, Self::Debug, Self::Info, Self::Warning, Self::Error, Self::Off];

    pub fn name(self) -> &'static str {
        ["trace", "debug", "info", "warning", "error", "off"][self as usize]
    }

    fn parse(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("Invalid level '{name}' in log selection.{}", hint(name, Self::ALL.map(Self::name))))
    }
}

/// The tags of a line, joined by commas as the line shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TagSet(&'static str);

impl TagSet {
    pub const CLASS_INIT: Self = Self("class,init");
    pub const CLASS_LOAD: Self = Self("class,load");
    pub const CLASS_UNLOAD: Self = Self("class,unload");
    pub const GC: Self = Self("gc");
    pub const GC_AGE: Self = Self("gc,age");
    pub const GC_CPU: Self = Self("gc,cpu");
    pub const GC_ERGO: Self = Self("gc,ergo");
    pub const GC_EXPLAIN: Self = Self("gc,explain");
    pub const GC_FREELIST: Self = Self("gc,freelist");
    pub const GC_HEAP: Self = Self("gc,heap");
    pub const GC_EXIT: Self = Self("gc,exit");
    pub const GC_HEAP_EXIT: Self = Self("gc,heap,exit");
    pub const GC_INIT: Self = Self("gc,init");
    pub const GC_MARKING: Self = Self("gc,marking");
    pub const GC_METASPACE: Self = Self("gc,metaspace");
    pub const GC_PHASES: Self = Self("gc,phases");
    pub const GC_PHASES_START: Self = Self("gc,phases,start");
    pub const GC_PROMOTION: Self = Self("gc,promotion");
    pub const GC_START: Self = Self("gc,start");
    pub const GC_STATS: Self = Self("gc,stats");
    pub const GC_TLAB: Self = Self("gc,tlab");
    pub const LOGGING: Self = Self("logging");
    pub const SAFEPOINT: Self = Self("safepoint");

    /// Every tag set that Midden writes. A selection that matches none of them draws a warning.
    pub const ALL: &[Self] = &[
        Self::CLASS_INIT,
        Self::CLASS_LOAD,
        Self::CLASS_UNLOAD,
        Self::GC,
        Self::GC_AGE,
        Self::GC_CPU,
        Self::GC_ERGO,
        Self::GC_EXPLAIN,
        Self::GC_FREELIST,
        Self::GC_HEAP,
        Self::GC_EXIT,
        Self::GC_HEAP_EXIT,
        Self::GC_INIT,
        Self::GC_MARKING,
        Self::GC_METASPACE,
        Self::GC_PHASES,
        Self::GC_PHASES_START,
        Self::GC_PROMOTION,
        Self::GC_START,
        Self::GC_STATS,
        Self::GC_TLAB,
        Self::LOGGING,
        Self::SAFEPOINT,
    ];

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// How the user selects exactly this set.
    pub fn selection(self) -> String {
        self.0.replace(',', "+")
    }

    fn tags(self) -> impl Iterator<Item = &'static str> {
        self.0.split(',')
    }
}

/// `tag[+tag...][*][=level]`
#[derive(Clone, Debug)]
pub struct Selection {
    tags: Vec<&'static str>,
    /// Whether a line may have more tags than these.
    wildcard: bool,
    pub level: Level,
}

impl Selection {
    pub fn all(level: Level) -> Self {
        Self { tags: Vec::new(), wildcard: true, level }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let (names, level) = text.split_once('=').unwrap_or((text, "info"));
        let level = Level::parse(level)?;
        if names.eq_ignore_ascii_case("all") {
            return Ok(Self::all(level));
        }
        let mut tags = Vec::new();
        for name in names.strip_suffix('*').unwrap_or(names).split('+') {
            let tag = KNOWN_TAGS.split(' ').find(|tag| tag.eq_ignore_ascii_case(name)).ok_or_else(|| {
                format!("Invalid tag '{name}' in log selection.{}", hint(name, KNOWN_TAGS.split(' ')))
            })?;
            if tags.contains(&tag) {
                return Err(format!("Log selection contains duplicates of tag {tag}."));
            }
            tags.push(tag);
        }
        Ok(Self { tags, wildcard: names.ends_with('*'), level })
    }

    pub fn matches(&self, set: TagSet) -> bool {
        // Tools that read `gc*` expect HotSpot's lines, so Midden's own must be asked for by name.
        let is_unasked = set == TagSet::GC_EXPLAIN && self.level != Level::Off && !self.tags.contains(&"explain");
        !is_unasked && self.is_within(set) && (self.wildcard || set.tags().count() == self.tags.len())
    }

    fn is_within(&self, set: TagSet) -> bool {
        self.tags.iter().all(|&wanted| set.tags().any(|tag| tag == wanted))
    }

    /// What to tell the user if this asks for lines that will never come.
    pub fn warning(&self) -> Option<String> {
        if self.level == Level::Off || TagSet::ALL.iter().any(|&set| self.matches(set)) {
            return None;
        }
        let wider: Vec<_> = TagSet::ALL.iter().filter(|&&set| self.is_within(set)).map(|set| set.selection()).collect();
        let advice = if wider.is_empty() {
            "-Xlog:help lists what Midden logs.".to_owned()
        } else {
            format!("Did you mean any of the following? {}", wider.join(" "))
        };
        let wildcard = if self.wildcard { "*" } else { "" };
        Some(format!("No tag set matches selection: {}{wildcard}. {advice}", self.tags.join("+")))
    }
}

fn hint<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    spelling::nearest(word, names).map(|name| format!(" Did you mean '{name}'?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(text: &str) -> Vec<&'static str> {
        let selection = Selection::parse(text).unwrap();
        TagSet::ALL.iter().filter(|&&set| selection.matches(set)).map(|set| set.as_str()).collect()
    }

    #[test]
    fn only_a_wildcard_admits_further_tags() {
        assert_eq!(selected("gc"), ["gc"]);
        assert_eq!(selected("HEAP+gc=debug"), ["gc,heap"]);
        assert_eq!(selected("gc+heap*"), ["gc,heap", "gc,heap,exit"]);
        assert_eq!(selected("all").len(), TagSet::ALL.len() - 1);
        assert_eq!(selected("explain*"), ["gc,explain"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("gcc", "Invalid tag 'gcc' in log selection."),
            ("gc+", "Invalid tag '' in log selection."),
            ("gc*+heap", "Invalid tag 'gc*' in log selection."),
            ("gc=inf", "Invalid level 'inf' in log selection. Did you mean 'info'?"),
            ("gc+gc", "Log selection contains duplicates of tag gc."),
        ] {
            assert_eq!(Selection::parse(text).unwrap_err(), message);
        }
    }

    #[test]
    fn asking_for_what_is_never_logged_draws_a_warning() {
        let warning = |text| Selection::parse(text).unwrap().warning();
        assert!(warning("heap").unwrap().ends_with("following? gc+heap gc+heap+exit"));
        assert!(warning("handshake*").unwrap().starts_with("No tag set matches selection: handshake*."));
        assert_eq!(warning("handshake*=off"), None);
        assert_eq!(warning("gc*"), None);
    }
}
