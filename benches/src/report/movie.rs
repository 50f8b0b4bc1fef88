//! The heap movie: chooses the frames of each filmed run, and embeds them beside their player.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The movies of one page have at most so many frames each, and in all.
const FRAMES_IN_MOVIE: usize = 48;
const FRAMES_IN_PAGE: usize = 1600;
const MOVIES_IN_PAGE: usize = 100;

#[derive(Serialize)]
pub struct Movie {
    pub title: String,
    pub frames: Vec<Frame>,
}

/// A `pause` line of the event file.
#[derive(Deserialize, Serialize)]
pub struct Frame {
    id: u64,
    kind: String,
    cause: String,
    /// Before and after.
    maps: [Vec<SpaceMap>; 2],
}

#[derive(Deserialize, Serialize)]
struct SpaceMap {
    generation: String,
    name: String,
    start: u64,
    used: u64,
    capacity: u64,
    cell_bytes: u64,
    #[serde(rename = "use")]
    fullness: String,
    age: String,
}

/// The mapped pauses of an event file. The VM maps ever fewer, so they are a few hundred at most.
pub fn read_frames(path: &Path) -> Result<Vec<Frame>> {
    let lines =
        BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?).split(b'\n');
    let frames = lines.filter_map_ok(|line| serde_json::from_slice(&line).ok()).try_collect()?;
    Ok(thin(frames, FRAMES_IN_MOVIE))
}

/// Keeps the opening, where ages build up one collection at a time, and spreads the rest evenly.
fn thin<T>(frames: Vec<T>, most: usize) -> Vec<T> {
    let opening = most / 3;
    let (rest, room) = (frames.len().saturating_sub(opening), most - opening);
    let is_kept = |index: usize| index.checked_sub(opening).is_none_or(|it| (it + 1) * room / rest > it * room / rest);
    frames.into_iter().enumerate().filter(|&(index, _)| is_kept(index)).map(|(_, frame)| frame).collect()
}

/// Brings the movies within a page's limits, and says how many it has left out.
pub fn fit(movies: &mut Vec<Movie>) -> usize {
    let left_out = movies.drain(movies.len().min(MOVIES_IN_PAGE)..).count();
    let most = FRAMES_IN_PAGE / movies.len().max(1);
    for movie in movies {
        movie.frames = thin(std::mem::take(&mut movie.frames), most);
    }
    left_out
}

pub fn section(movies: &[Movie]) -> String {
    // In JSON a `<` can only be inside a string, and without one nothing can end the element.
    let data = serde_json::to_string(movies).expect("it has only strings and numbers").replace('<', "\\u003c");
    format!(
        "{}<script id=\"movie-data\" type=\"application/json\">{data}</script>\n<script>\n{}</script>\n",
        include_str!("movie.html"),
        include_str!("movie.js")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_opening_and_the_end() {
        assert_eq!(thin((0..5).collect(), 9), [0, 1, 2, 3, 4]);
        assert_eq!(thin((0..63).collect(), 9), [0, 1, 2, 12, 22, 32, 42, 52, 62]);
    }
}
