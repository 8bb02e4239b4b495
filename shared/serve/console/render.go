package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"sync"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
})

// assetVersion is in the addresses of the style sheet and the script, so that browsers can keep them for good.
var assetVersion = sync.OnceValue(func() string {
	sheet, _ := files.ReadFile("assets/console.css") // they are embedded
	script, _ := files.ReadFile("assets/console.js")
	sum := sha256.Sum256(append(sheet, script...))
	return hex.EncodeToString(sum[:6])
})

// A page is what a template is given.
type page struct {
	*visit
	Title string
	Data  any
}

// show answers with a template, under the status of the visit's problem if it has one.
func (v *visit) show(name, title string, data any) {
	if !v.polled() {
		v.notice = v.sessions.TakeNotice(v.w, v.r)
	}
	v.Live = v.Live && v.Problem == nil
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name+".html", page{v, title, data}); err != nil && name != "refused" {
		v.refuse(err)
		v.show("refused", v.Heading(), nil)
		return
	}
	v.answer.Page = body.Bytes()
}

// download answers with what an operation returned, as a file to save.
func (v *visit) download(filename string, document admin.Document, err error) error {
	if err == nil {
		v.w.Header().Set("Content-Type", document.Type)
		v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
		_, _ = v.w.Write(document.Body) // as in send
	}
	return err
}

func asset(v *visit) error {
	name := "assets/" + v.r.PathValue("name")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return errNoPage()
	}
	v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(v.w, v.r, files, name)
	return nil
}
