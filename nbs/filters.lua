-- For `nbdev-readme`: README.md lies one folder above the notebooks that it links to.
local function from_the_top(target)
  local relative = not target:match("^%a+:") and not target:match("^#")
  return (relative and quarto.doc.is_format("gfm")) and "nbs/" .. target or target
end

function Link(link)
  link.target = from_the_top(link.target)
  return link
end

function Image(image)
  image.src = from_the_top(image.src)
  if quarto.doc.is_format("html") and #image.caption > 0 then -- Quarto would keep the words as a caption only
    image.attributes["fig-alt"] = image.attributes["fig-alt"] or pandoc.utils.stringify(image.caption)
  end
  return image
end

-- `tex` cut before each match of `pattern` that is outside all brackets and environments.
local function cut(tex, pattern)
  local pieces, start = pandoc.List(), 1
  for at in tex:gmatch("()" .. pattern) do
    local piece = tex:sub(start, at - 1)
    local outer = piece:gsub("\\left%f[%A]", "{"):gsub("\\right%f[%A]", "}"):gsub("\\begin%b{}", "{")
    outer = outer:gsub("\\end%b{}", "}"):gsub("%b{}", "x"):gsub("%b()", "x")
    if outer:match("[^%s_^\\]%s*$") and not outer:find("[{(]") then
      pieces:insert(piece)
      start = at
    end
  end
  pieces:insert(tex:sub(start))
  return pieces
end

-- Browsers set a tilde beside its letter, and leave no space around the name of a function.
local function spaced(tex)
  tex = tex:gsub("\\tilde%s+(%a)", "\\overset{\\sim}{%1}"):gsub("(\\log)%f[%A]%s*([%a\\])", "%1\\,%2")
  return (tex:gsub("(%d)%s*(\\operatorname)", "%1\\,%2"))
end

-- Browsers never break MathML. So an equation becomes clauses of terms, which styles.css wraps.
function Math(equation)
  local function term(tex)
    return pandoc.Span(pandoc.Math(equation.mathtype, (spaced(tex):gsub("^[=+-]%s", "{}%0"))), { class = "term" })
  end
  local function clause(tex)
    return pandoc.Span(cut(tex:gsub("^\\q?quad", ""), "[=+-]%s"):map(term), { class = "clause" })
  end
  if not quarto.doc.is_format("html") then
    return nil
  elseif equation.mathtype == "InlineMath" then
    return clause(equation.text)
  end
  return pandoc.Span(cut(equation.text, "\\q?quad"):map(clause), { class = "equation" })
end

-- Markdown has no place for a page's description, so the README shows it under the title.
function Pandoc(page)
  if quarto.doc.is_format("gfm") and page.meta.description then
    page.blocks:insert(1, pandoc.BlockQuote(pandoc.Para(page.meta.description)))
  end
  return page
end
