//! A request is five strings, each ended by NUL: the version, the operation and three arguments. A reply is a line with
//! a status, and then text until the connection closes.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

const VERSION: &[u8] = b"1";
const STRINGS: usize = 5;
/// Room for a path of any length and the words around it.
const MAX_REQUEST_SIZE: usize = 16 << 10;
/// For the whole request, which a tool sends at once.
const TIME_TO_ASK: Duration = Duration::from_secs(5);
/// For each part of the reply, which may be going to a pager.
const TIME_TO_READ_ON: Duration = Duration::from_secs(30);

const FAILED: i32 = -1;
const BAD_VERSION: i32 = 101;

pub(super) struct Request {
    pub operation: String,
    /// Empty if unused.
    pub arguments: [String; 3],
}

pub(super) struct Reply {
    status: i32,
    text: String,
}

impl Request {
    /// Reads one, or returns the reply that refuses it.
    pub fn read(mut client: &UnixStream) -> Result<Self, Reply> {
        let refuse = |problem: &str| Reply::failure(format!("The request {problem}"));
        let deadline = Instant::now() + TIME_TO_ASK;
        let (mut bytes, mut size, mut strings) = (vec![0; MAX_REQUEST_SIZE], 0, 0);
        while strings < STRINGS {
            if size == MAX_REQUEST_SIZE {
                return Err(refuse(&format!("is longer than {MAX_REQUEST_SIZE} bytes")));
            }
            // A timeout of zero is refused, which ends the wait too.
            let time_left = deadline.saturating_duration_since(Instant::now());
            match client.set_read_timeout(Some(time_left)).and_then(|()| client.read(&mut bytes[size..])) {
                Ok(0) => return Err(refuse("ends too soon")),
                Ok(count) => {
                    strings += bytes[size..size + count].iter().filter(|&&byte| byte == 0).count();
                    size += count;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => return Err(refuse(&format!("did not come within {TIME_TO_ASK:?}"))),
            }
            // Another version may have fewer strings.
            if strings > 0 && bytes.split(|&byte| byte == 0).next() != Some(VERSION) {
                return Err(Reply { status: BAD_VERSION, text: String::new() });
            }
        }
        let text = str::from_utf8(&bytes[..size]).map_err(|_| refuse("is not UTF-8"))?;
        let mut strings = text.split('\0').skip(1).map(str::to_owned);
        let [operation, arguments @ ..]: [String; STRINGS - 1] =
            std::array::from_fn(|_| strings.next().expect("the strings were counted"));
        Ok(Self { operation, arguments })
    }
}

impl Reply {
    pub fn success(text: String) -> Self {
        Self { status: 0, text }
    }

    pub fn failure(reason: String) -> Self {
        Self { status: FAILED, text: reason + "\n" }
    }

    pub fn write(&self, mut client: &UnixStream) -> io::Result<()> {
        client.set_write_timeout(Some(TIME_TO_READ_ON))?;
        client.write_all(format!("{}\n{}", self.status, self.text).as_bytes())
    }
}
