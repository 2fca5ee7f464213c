//! Quotes the places that an edit touched, before it and from the saved file after it.

use std::cell::OnceCell;
use std::ops::Range;

use crate::word::model::{Document, Story};
use crate::word::read::Renderer;
use crate::word::wml::Wml;
use crate::{Change, Op, excerpt};

/// A story and a range of its XML.
pub type Touched = (usize, Range<usize>);

/// A range of a part's XML, which is kept up to date as the part is spliced.
pub struct Spot {
    pub part: String,
    pub source: Range<usize>,
    before: String,
    /// Comments and decisions leave the words as they were, so they are quoted with their markup.
    markup: bool,
}

pub fn touching(index: usize, story: &Story, paragraphs: Range<usize>) -> Touched {
    let ranges = || story.paragraphs[paragraphs.clone()].iter().map(|paragraph| paragraph.node.range());
    (index, ranges().map(|range| range.start).min().unwrap_or(0)..ranges().map(|range| range.end).max().unwrap_or(0))
}

/// With the paragraph or row on each side, which shows where whole paragraphs came or went.
pub fn touching_with_neighbours(index: usize, story: &Story, paragraphs: Range<usize>) -> Touched {
    let flow = story.flow_of(paragraphs.start);
    let whole = |paragraph: usize| {
        let node = story.paragraphs[paragraph].node;
        node.inside("tr").filter(|_| flow.start == 0).unwrap_or(node).range()
    };
    let (first, last) = (paragraphs.start.saturating_sub(1).max(flow.start), paragraphs.end.min(flow.end - 1));
    (index, whole(first).start.min(whole(last).start)..whole(last).end.max(whole(first).end))
}

pub struct Quoter<'d, 'a> {
    document: &'d Document<'a>,
    renderer: OnceCell<Renderer<'d, 'a>>,
}

impl<'d, 'a> Quoter<'d, 'a> {
    pub fn new(document: &'d Document<'a>) -> Self {
        Self { document, renderer: OnceCell::new() }
    }

    pub fn renderer(&self) -> &Renderer<'d, 'a> {
        self.renderer.get_or_init(|| Renderer::new(self.document, true, false))
    }

    pub fn spots(&self, places: Vec<Touched>, op: Op) -> Vec<Spot> {
        let markup = matches!(op, Op::Comment | Op::Reply | Op::Resolve | Op::Accept | Op::Reject);
        let spot = |(count, (story, source)): (usize, Touched)| {
            let before = if count < excerpt::MAX_PLACES { self.quote(story, &source, markup) } else { String::new() };
            Spot { part: self.document.stories[story].part.name.clone(), source, before, markup }
        };
        places.into_iter().enumerate().map(spot).collect()
    }

    pub fn change(&self, spot: &Spot) -> Change {
        let story = self.document.stories.iter().position(|story| story.part.name == spot.part);
        excerpt::difference(
            &spot.before,
            &story.map(|story| self.quote(story, &spot.source, spot.markup)).unwrap_or_default(),
        )
    }

    fn quote(&self, index: usize, source: &Range<usize>, markup: bool) -> String {
        let story = &self.document.stories[index];
        let mut text = String::new();
        for paragraph in story.paragraphs_at(source) {
            if markup {
                text.extend(self.renderer().paragraph(index, &[paragraph]).map(|line| line + "\n"));
                continue;
            }
            text.extend(story.paragraphs[paragraph].label.as_ref().map(|label| format!("{} ", label.text)));
            text += story.text(paragraph);
            if story.mark(paragraph).source.deleted.is_none() {
                text.push('\n');
            }
        }
        text.trim_matches('\n').to_owned()
    }
}
