package job

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"strconv"
)

// A plan file is a zip archive that holds the state from which it was made. An engine applies it only
// to a state of the same lineage and serial, and shows it whatever those are. So a plan that is only
// to be read gets a lineage and a serial that no state has.

// A seal says why a plan is only to be read. It is the comment of the archive.
type seal string

const (
	unsealed  seal = ""
	withMocks seal = "terrace: made with mock outputs, and not to be applied"
	ofPreview seal = "terrace: a preview, and not to be applied"
	onStandIn seal = "terrace: made without the right to write a first state, and not to be applied"
	ofAnApply seal = "terrace: made within an apply, and not to be applied"
)

const priorState = "tfstate"

var refusals = map[seal]string{
	withMocks: "was made with mock_outputs, which are not put into a state\nApply its upstreams first, and plan again.",
	ofPreview: "is a preview: some of its inputs were not known\nPlan again, or use --out-dir for both plan and apply.",
	onStandIn: "was made for a new stack, without the right to write its first state\nPlan again with that right, or use --out-dir for both plan and apply.",
	ofAnApply: "was written during an apply, only to be read\nPlan again.",
}

func sealOf(file string) seal {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return unsealed
	}
	defer archive.Close()
	return seal(archive.Comment)
}

func sealPlan(data []byte, why seal) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	var prior map[string]json.RawMessage
	text, err := fs.ReadFile(archive, priorState)
	if err != nil || json.Unmarshal(text, &prior) != nil || prior["serial"] == nil {
		return nil, errors.New("the plan holds no state")
	}
	prior["lineage"], prior["serial"] = []byte(strconv.Quote(string(why))), []byte(strconv.Itoa(math.MaxInt32))
	var sealed bytes.Buffer
	writer := zip.NewWriter(&sealed)
	file, err := writer.Create(priorState)
	if err != nil {
		return nil, err
	}
	err = json.NewEncoder(file).Encode(prior)
	for _, member := range archive.File {
		if member.Name != priorState {
			err = errors.Join(err, writer.Copy(member))
		}
	}
	err = errors.Join(err, writer.SetComment(string(why)), writer.Close())
	return sealed.Bytes(), err
}
