// The PDF. All its words come as strings from app/reports/pdf.py, and a string is never read as markup.
#let report = json(bytes(sys.inputs.report))
#let (ink, quiet, rule, accent) = ("#16232e", "#55646f", "#c3cdd5", "#0f6674").map(rgb)
#let (danger, violet) = ("#a52a25", "#5b3fa0").map(rgb)
#let signed = report.signature != none

#let small(body) = text(size: 7.5pt, fill: quiet, body)
// With ccmp, Noto Sans builds such letters as ị from two glyphs, which some readers then copy wrongly.
#let directed(run) = text(dir: if run.rtl { rtl } else { ltr }, features: (ccmp: int(run.shaped)), run.text)
#let paragraph(run) = {
  set text(dir: if run.rtl { rtl } else { ltr })
  block(width: if run.rtl and run.label == none { 100% } else { auto }, par(directed(run)))
}
#let notice(colour, body) = block(
  width: 100%, inset: 7pt, stroke: (left: 2pt + colour), fill: colour.lighten(93%), text(fill: colour, body),
)
#let lines(all) = grid(
  columns: (33mm, 1fr), column-gutter: 2mm, row-gutter: 7.5pt,
  ..all.map(line => if line.label == none { grid.cell(colspan: 2, paragraph(line)) } else {
    (text(fill: quiet, line.label), paragraph(line))
  }).flatten(),
)
#let signature(by) = block(breakable: false)[Signed #by.moment by #box(strong(directed(by.name)))]
#let drawing(figure, width) = block(width: width, breakable: false, {
  image(bytes(figure.svg), format: "svg", width: 100%, alt: figure.caption)
  block(above: 4pt, small(figure.caption))
})
#let key-image(picture) = layout(room => {
  let width = calc.min(room.width, 48mm * picture.aspect)
  let height = width / picture.aspect
  let (columns, rows) = picture.size
  block(breakable: false, {
    block(width: width, height: height, {
      image(picture.path, width: width, height: height, fit: "stretch", alt: picture.caption)
      if picture.outline.len() > 2 {
        let corners = picture.outline.map(((x, y)) => (x / columns * width, y / rows * height))
        place(top + left, polygon(stroke: 0.7pt + rgb("#5fe0f0"), ..corners))
      }
    })
    block(above: 4pt, small(picture.caption))
  })
})

// A title lands in window bars and lists of recent files, so it names no patient.
#set document(title: report.title)
#set text(font: report.fonts, fallback: false, size: 9pt, fill: ink, lang: "en", hyphenate: false, ligatures: false)
#set par(leading: 0.6em, spacing: 0.9em)
#set page(
  paper: "a4",
  margin: (x: 19mm, top: 22mm, bottom: 20mm),
  header: context if here().page() > 1 {
    let who = report.particulars.filter(each => each.label in ("Patient", "Patient ID", "Examined"))
    small(grid(
      columns: (1fr, auto), column-gutter: 6mm, align: bottom,
      who.map(each => box(directed(each))).join[ #sym.dot.c ], strong(report.standing),
    ))
  },
  footer: context small[
    #report.research_use
    #if report.simulated { text(fill: violet, strong[SIMULATED.]) }
    #h(1fr) Isthmus, case #report.case_id.slice(0, 8) #sym.dot.c Page #counter(page).display("1 of 1", both: true)
  ],
)
#show heading.where(level: 1): it => block(
  width: 100%, above: 17pt, below: 8pt, inset: (bottom: 4pt), stroke: (bottom: 0.5pt + rule), sticky: true,
  text(size: 11pt, weight: 600, fill: accent, it.body),
)
#show heading.where(level: 2): it => block(above: 12pt, below: 7pt, sticky: true, text(size: 9.5pt, weight: 600, it.body))

#grid(
  columns: (1fr, auto), align: horizon,
  text(size: 17pt, weight: 600, report.title),
  box(inset: (x: 7pt, y: 5pt), radius: 3pt, stroke: 0.8pt + if signed { accent } else { danger },
    text(weight: 600, fill: if signed { accent } else { danger }, report.standing)),
)
#block(width: 100%, above: 12pt, inset: 9pt, radius: 3pt, fill: rgb("#f3f5f7"), {
  let (name, ..facts) = report.particulars
  block(text(size: 12pt, weight: 600, box(directed(name))))
  set par(leading: 0.9em)
  facts.map(each => box[#text(fill: quiet, each.label) #box(directed(each))]).join([#h(5mm, weak: true) ])
})
#for warning in report.warnings { notice(if report.simulated { violet } else { danger }, strong(warning)) }

// Addenda come first, since they may correct what follows.
#for (number, addendum) in report.addenda.enumerate(start: 1) {
  heading[Addendum #number]
  lines(addendum.lines)
  signature(addendum)
}

#let section(each) = {
  lines(each.lines)
  if each.caution != () { notice(danger, each.caution.map(each => box(directed(each))).join(linebreak())) }
}
#let leading = ("indication", "impression")
#let findings = report.sections.filter(each => each.key not in leading)
// What to do stands on the first page, however many nodules follow.
#for each in report.sections.filter(each => each.key in leading) {
  heading(each.title)
  set text(weight: if each.key == "impression" { 500 } else { 400 })
  section(each)
}
#if findings != () { heading[Findings] }
#for each in findings {
  // Only a short section is kept together. A long one would run off its page.
  let long = each.lines.len() > 14 or each.lines.map(line => line.text.len()).sum(default: 0) > 1500
  block(breakable: long or each.caution != (), above: 12pt, {
    heading(level: 2, each.title)
    section(each)
  })
}
#if signed { block(above: 14pt, signature(report.signature)) }

#let pictures = report.images.map(key-image)
#if report.diagram != none { pictures.insert(0, drawing(report.diagram, 42mm)) }
#if pictures != () {
  heading[Key images]
  grid(columns: (1fr,) * 3, gutter: 4mm, ..pictures)
}

#for each in report.statements.filter(each => not each.aside) {
  heading(each.title)
  lines(each.lines)
}

#for model in report.evidence {
  let (head, ..rows) = model.table
  block(breakable: false, above: 17pt, {
    heading[Evidence: #model.title]
    par[*Model #model.version*, checksum #model.checksum.slice(0, 12). #model.lines.join(" ")]
    set text(size: 8pt)
    table(
      columns: (if head.len() > 3 { 42mm } else { 62mm }, ..(1fr,) * (head.len() - 1)), inset: (x: 4pt, y: 4pt),
      stroke: (_, y) => (bottom: 0.4pt + rule),
      table.header(..head.map(each => text(fill: quiet, each))),
      ..rows.flatten(),
      ..if model.curves != () {
        ([ROC curve, with its 95% band], ..model.curves.map(each => drawing(each, 36mm))).map(table.cell.with(stroke: none))
      },
    )
  })
}

#for each in report.statements.filter(each => each.aside) {
  heading(each.title)
  small(grid(
    columns: (auto, 1fr) * 2, column-gutter: 3mm, row-gutter: 6pt,
    ..each.lines.map(line => (line.label, paragraph(line))).flatten(),
  ))
}
