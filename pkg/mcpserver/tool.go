package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/jq"
	"github.com/ghaw/gh-aw/pkg/parallel"
)

// call is one use of a tool.
type call struct {
	request *mcp.CallToolRequest

	mu       sync.Mutex
	progress float64
	reported time.Time
}

// text is a tool's answer that is not JSON.
type text string

// failure is a tool error whose text is JSON, such as a partial result.
type failure struct{ body any }

func (failure) Error() string { return "the tool failed" }

// filtered is embedded in the parameters of a tool whose JSON answer a client may filter.
type filtered struct {
	JQ string `json:"jq,omitempty" jsonschema:"A jq filter to apply to the JSON result"`
}

func (f filtered) filter() string { return f.JQ }

// addTool registers a tool whose parameters are the fields of In. The handler's result becomes one text
// item: JSON, unless it is a [text]. A [*jsonrpc.Error] is returned as such, and any other as a tool error.
func addTool[In any](s *Server, tool *mcp.Tool, handle func(context.Context, *call, In) (any, error)) {
	schema, _ := tool.InputSchema.(*jsonschema.Schema)
	if schema == nil {
		schema = schemaOf[In]()
	}
	tool.InputSchema = schema
	resolved := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	s.mcp.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.lifetime, cancel)()
		var in In
		var answer string
		if caught := parallel.Catch(func() {
			// A tool that writes workflows is refused whatever its arguments, even those that cannot be read.
			if _, writes := any(in).(interface{ writes() }); writes {
				if err = s.guardWrite(ctx, tool.Name); err != nil {
					return
				}
			}
			if err = decodeArguments(request.Params.Arguments, resolved, &in); err == nil {
				answer, err = run(ctx, &call{request: request}, in, handle)
			}
		}); caught != nil {
			_, _ = fmt.Fprintf(s.Log, "%s failed: %v\n", tool.Name, caught)
			return nil, rpcError(jsonrpc.CodeInternalError, nil, "%s failed: %v", tool.Name, caught.Cause)
		}
		return respond(ctx, answer, err)
	})
}

// schemaOf describes parameters by their tags. Start from it to add what tags cannot say, such as a default.
func schemaOf[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	// Several MCP hosts cannot read a list of types, which is what an optional list or pointer gets.
	for _, property := range schema.Properties {
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type, property.Types = property.Types[1], nil
		}
	}
	return schema
}

func decodeArguments(raw json.RawMessage, resolve func() (*jsonschema.Resolved, error), target any) error {
	resolved, err := resolve()
	if err != nil {
		return err
	}
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	var arguments map[string]any
	if err := json.Unmarshal(raw, &arguments); err != nil {
		return invalidParams("the arguments must be a JSON object")
	}
	known := slices.Collect(maps.Keys(resolved.Schema().Properties))
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if !slices.Contains(known, name) {
			hint := diag.Suggest(name, known)
			return fmt.Errorf("Unknown parameter '%.100s'. %s%s", name, strings.ToUpper(hint[:1]), hint[1:]) //nolint:staticcheck // Clients match this text.
		} else if arguments[name] == nil {
			delete(arguments, name)
		}
	}
	if err = resolved.Validate(arguments); err == nil {
		err = json.Unmarshal(raw, target)
	} else {
		err = errors.New(strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error()))
	}
	if worded, ok := target.(interface{ invalid(error) error }); ok && err != nil {
		return worded.invalid(err) // A tool's clients may expect an error of its own.
	} else if err != nil {
		return fmt.Errorf("invalid arguments: %.1000s", err.Error())
	}
	return nil
}

func run[In any](ctx context.Context, c *call, in In, handle func(context.Context, *call, In) (any, error)) (answer string, err error) {
	var filter *jq.Filter
	if parameters, ok := any(in).(interface{ filter() string }); ok {
		// A mistake in the filter must be found before the tool has had any effect.
		if filter, err = jq.Compile(parameters.filter()); err != nil {
			return "", invalidParams("%v", err)
		}
	}
	value, err := handle(ctx, c, in)
	if plain, ok := value.(text); ok || err != nil {
		return string(plain), err
	}
	return filter.Apply(ctx, value)
}

func respond(ctx context.Context, answer string, err error) (*mcp.CallToolResult, error) {
	if protocol, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, protocol
	} else if err != nil && ctx.Err() != nil {
		return nil, rpcError(jsonrpc.CodeInternalError, context.Cause(ctx).Error(), "request cancelled")
	} else if failed, ok := errors.AsType[failure](err); ok {
		data, _ := json.Marshal(failed.body) // Bodies are our own structs.
		answer = string(data)
	} else if err != nil {
		answer = err.Error()
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: answer}}}, nil
}

func rpcError(code int64, data any, format string, args ...any) *jsonrpc.Error {
	failed := &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
	if data != nil {
		failed.Data, _ = json.Marshal(data) // As above.
	}
	return failed
}

func invalidParams(format string, args ...any) error {
	return rpcError(jsonrpc.CodeInvalidParams, nil, format, args...)
}

// positional refuses values that a command line would take for options.
func positional(parameter string, values ...string) error {
	for _, value := range values {
		if strings.HasPrefix(value, "-") {
			return invalidParams("%s must not start with '-': use the named parameters for options, and ./%.100s for a file of that name", parameter, value)
		}
	}
	return nil
}

// progressInterval is the least time between two notifications about items of one count.
const progressInterval = 100 * time.Millisecond

// report tells the client of progress, if it asked. A step with a total of 0 is one that cannot be counted.
func (c *call) report(ctx context.Context, done, total int, message string) {
	token := c.request.Params.GetProgressToken()
	if token == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if total == 0 {
		done = int(c.progress) + 1
	} else if float64(done) <= c.progress || done < total && time.Since(c.reported) < progressInterval {
		return // The protocol wants progress to rise, and cores finish out of order.
	}
	c.progress, c.reported = float64(done), time.Now()
	// A client that has gone learns nothing more either way.
	_ = c.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: c.progress, Total: float64(total), Message: message})
}
