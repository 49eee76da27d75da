use crate::MAX_SIZE;

/// The result of anything in this crate that checks its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model, a table or a setting was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error("{name} is {value}; it must be {allowed}")]
    OutOfRange { name: &'static str, value: f64, allowed: &'static str },

    #[error("the probabilities of {of} sum to {sum}; they must sum to 1, within 1e-5")]
    BadSum { of: String, sum: f64 },

    #[error("the probabilities of {of} sum to {sum} and include {value}; each must be from 0 to 1")]
    BadProbability { of: String, value: f64, sum: f64 },

    #[error("{of} has the reward {reward}; rewards must be finite. Leave out an action that is not allowed")]
    BadReward { of: String, reward: f64 },

    #[error("{0} learns only the value of its own behaviour")]
    OnPolicyOnly(&'static str),

    #[error("the model has no transitions")]
    EmptyModel,

    #[error("there are more than {MAX_SIZE} {0}, which is the most that qstar holds")]
    TooLarge(&'static str),

    #[error(
        "the search passed its limit of {0} states; raise the limit, or check that the problem is finite"
    )]
    SearchTooLarge(usize),

    #[error("there is no {kind} {index}: there are {count}, numbered from 0")]
    NoSuchIndex { kind: &'static str, index: usize, count: usize },

    #[error("action {action} is not available in state {state}")]
    Unavailable { state: String, action: String },

    #[error("{what} has the shape {found:?}, where {expected:?} is needed")]
    Shape { what: &'static str, found: Vec<usize>, expected: Vec<usize> },

    #[error("{0} was made for other states or actions than the problem has")]
    Mismatch(&'static str),

    #[error("the environment reached state {state}, and the learner was made for {states}, numbered from 0")]
    UnknownState { state: usize, states: usize },

    #[error(
        "its states show too many different masks; put what the mask depends on in the observation, or share \
         values among masks with one-hot features"
    )]
    TooManyMasks,

    #[error("the environment failed: {0}")]
    Environment(String),

    #[error("the policy has no action for states that it can reach: {0}")]
    NoAction(String),

    #[error(
        "the behaviour never takes action {action} in state {state}, and the target policy may; importance sampling needs it to"
    )]
    NotCovered { state: usize, action: usize },

    #[error("every start state is an end, so there is nothing to do; choose another start")]
    StartsAtEnd,

    #[error("cannot read `{text}`: {reason}")]
    BadSpec { text: String, reason: String },

    #[error("an episode that reaches state {0} can never end; set a time limit, or count steps")]
    NeverEnds(String),

    #[error("an episode is still going after {0} steps; set a time limit, or count steps")]
    EndlessEpisode(u64),

    #[error("row {row} of {what} holds {value}; every number must be finite")]
    NotFinite { what: &'static str, row: usize, value: f64 },

    #[error("the log has no rows")]
    EmptyLog,

    #[error("the log never takes action {0}; number the actions that it takes from 0, with no gaps")]
    NeverTaken(usize),

    #[error("stopped on request")]
    Interrupted,
}
