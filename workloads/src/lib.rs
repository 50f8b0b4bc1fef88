//! The built-in workloads, embedded so that an installed `midden` needs no checkout.
//!
//! Each is one class in the unnamed package. Its first argument is a number of iterations. It prints `iteration N T ms`
//! on stderr for each, and at the end a result on stdout that does not depend on that number.

/// A Java program, and what the lab must know of it.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// That of its main class.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its Java source.
    pub source: &'static str,
    /// What it prints on stdout.
    pub expected: &'static str,
    /// The smallest heap in which it runs under Midden's Serial collector, in megabytes: the `x` of `--heap 2x`.
    pub min_heap_mb: u32,
    /// Whether it writes a line for each request of its last iteration, the latency in microseconds, to the file that
    /// [`LATENCY_PROPERTY`] names.
    pub records_latency: bool,
}

/// The system property that tells a server where to write its latencies.
pub const LATENCY_PROPERTY: &str = "midden.latencies";

impl Workload {
    /// The names of the jars that it needs, without `.jar`; one may end in `*`.
    pub fn jars(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.header("// jars:")
    }

    /// The Debian packages that hold them.
    pub fn packages(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.header("// packages:")
    }

    /// The VM options that it usually runs with, its heap among them.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.header("// flags:")
    }

    fn header(&self, key: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        self.source.lines().filter_map(move |line| line.strip_prefix(key)).flat_map(str::split_whitespace)
    }
}

macro_rules! workload {
    ($folder:literal / $name:literal, $min_heap_mb:literal, $summary:literal) => {
        Workload {
            name: $name,
            summary: $summary,
            source: include_str!(concat!("../", $folder, "/", $name, ".java")),
            expected: include_str!(concat!("../", $folder, "/", $name, ".out")),
            min_heap_mb: $min_heap_mb,
            records_latency: false,
        }
    };
}

/// All of them.
pub static WORKLOADS: &[Workload] = &[
    workload!("kernels" / "BigLiveSet", 206, "Full collections of a random graph of about 200 MB"),
    workload!("kernels" / "BinaryTrees", 20, "Short-lived trees beside a long-lived one"),
    workload!("kernels" / "Fragmenter", 30, "Leaves holes that are too small for the objects that follow"),
    workload!("kernels" / "Lifetimes", 16, "Objects with sizes and lifetimes that properties set"),
    workload!("kernels" / "LruCache", 44, "A large cache whose old entries keep pointing at young objects"),
    workload!("kernels" / "Pipeline", 20, "Four threads that pass objects through queues"),
    Workload {
        records_latency: true,
        ..workload!("kernels" / "RequestServer", 32, "Serves requests that arrive at a fixed rate, and times each")
    },
    workload!("kernels" / "Strings", 14, "Builds, splits and counts text"),
    Workload {
        records_latency: true,
        ..workload!(
            "latency" / "SessionStore",
            526,
            "A server with 500 MB of sessions and 200 idle threads; takes 20 s"
        )
    },
    workload!("apps" / "BatikMaps", 42, "Renders SVG maps to images"),
    workload!("apps" / "BioJavaGenes", 22, "Parses, translates and aligns genes"),
    workload!("apps" / "H2Orders", 12, "Transactions on an H2 database in memory"),
    workload!("apps" / "JavacBuild", 10, "Compiles sources with the JDK's javac, then runs them"),
    workload!("apps" / "LuceneSearch", 8, "Fills and searches an index, on two threads"),
    workload!("apps" / "RhinoScripts", 14, "JavaScript, compiled to classes and interpreted"),
    Workload {
        records_latency: true,
        ..workload!("apps" / "TomcatShop", 24, "Serves HTTP requests that arrive at a fixed rate, and times each")
    },
    workload!("apps" / "XalanReport", 4, "XSLT reports"),
];
