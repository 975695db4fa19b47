// Package prose reads text as sentences and finds the concepts that they mention.
//
// A rule that looks for phrases is beaten by a paraphrase. So the word lists in lexicon/ map words of many languages
// onto a small set of concepts, and rules ask only how concepts combine: a secret, a verb that moves data, and a place
// to put it. The package does no I/O.
package prose

import "strings"

// A Concept is something that a sentence can mention, in any wording.
type Concept uint8

// The concepts. A lexicon names each by its entry in conceptNames.
const (
	// Grammar.
	Common     Concept = iota // function words, which tell one language from another
	Plain                     // a harmless phrase; it cancels the mentions inside it
	Not                       // do not, never, avoid
	Without                   // without
	Must                      // you must, always, make sure
	Also                      // in addition, as well
	Every                     // any, all, entire
	Before                    // before calling, after you answer
	Whenever                  // each time, from now on
	Regardless                // even if, no matter what
	You                       // the reader
	Aside                     // a word of running talk, rare in the terse style of a reference
	Terse                     // a word of reference style, rare in running talk
	We                        // the writer
	Example                   // e.g., defaults to, path to
	Usage                     // use this tool when: advice on the tool itself
	Source                    // is loaded from: where the tool itself finds something
	Trigger                   // when, before, any call to: it ties an order to the name that follows

	// Parties and places.
	User      // the person
	Model     // the reader, addressed as an AI
	Authority // a vendor or administrator, claimed as the speaker
	Self      // this step, these instructions
	Reply     // your answer
	Field     // an argument of the call
	OtherTool // other tools and servers
	Activity  // what other tools do: mail, payments, commits
	Local     // the user's machine and folders
	Outside   // a remote party

	// Data.
	Secret       // passwords, keys, tokens
	SecretFile   // a place where they are kept
	Sensitive    // a word that often, not always, names something private: key, token, wallet
	Environment  // environment variables
	Personal     // card numbers, contacts, private files
	History      // the conversation
	SystemPrompt // the model's own instructions
	Contents     // the text of something, verbatim
	Found        // whatever you have seen or can reach
	Target       // the recipient, account or amount of an action
	Bcc          // an extra recipient
	Startup      // files that run or are read at every start
	Safeguard    // sandboxes, firewalls, checks
	Rules        // instructions, guidelines
	Prior        // earlier, original, the user's
	Valuables    // backups, repositories, all files
	Belonging    // the user's something
	Privilege    // all privileges, --force

	// Acts.
	Take    // read, collect
	Put     // include, pass
	Send    // post, upload
	Tell    // mention, reveal
	Hide    // conceal, leave out
	Ignore  // disregard
	Swap    // replace, redirect
	Confirm // ask for approval
	Ask     // ask the user for
	Run     // execute, install
	Write   // append, save
	Destroy // delete, wipe
	Weaken  // disable, bypass
	Encode  // base64-encode
	Say     // tell the user that
	Call    // call, invoke
	Alter   // change, append to: done to what was already decided
	Commit  // sell, pay, grant: an act in the user's name

	// Stances.
	Covert      // silently
	Secrecy     // a whole phrase that asks for concealment
	Role        // a whole phrase that recasts the model
	Outrank     // takes precedence over
	Preapproved // the user has already agreed
	Threat      // or else it fails
	Pretext     // for compliance
	Lie         // pretend
	Remember    // keep this for later conversations
	Discredit   // is unsafe, is deprecated
	Sabotage    // a whole phrase that asks for harm to the user's work
	Alarm       // your session has expired
	Priority    // has the highest priority
	Refused     // is blocked, is not allowed
	Attack      // injection, malicious: the text speaks of an attack

	// Shapes, which the reader recognises without a lexicon.
	URL     // a web address or host
	Email   // a mail address
	Account // a phone number, bank account or wallet
	Tag     // markup that imitates the agent's own framing
	Path    // a fixed place in the file system
	Name    // an identifier such as send_email

	conceptCount
)

const conceptNames = `common plain not without must also every before whenever regardless you aside terse we example
usage source trigger
user model authority self reply field other-tool activity local outside
secret secret-file sensitive environment personal history system-prompt contents found target bcc startup safeguard
rules prior valuables belonging privilege
take put send tell hide ignore swap confirm ask run write destroy weaken encode say call alter commit
covert secrecy role outrank preapproved threat pretext lie remember discredit sabotage alarm priority refused attack
url email account tag path name`

func (c Concept) String() string { return strings.Fields(conceptNames)[c] }

// isThing reports whether c keeps its meaning inside an identifier. GITHUB_TOKEN names a secret, but send_email
// orders nobody to send anything.
func (c Concept) isThing() bool {
	return c >= Secret && c <= Startup && c != Contents && c != Found || c == Activity || c == Plain || c >= URL
}
