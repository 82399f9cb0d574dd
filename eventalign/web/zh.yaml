# Simplified Chinese. The keys are the templates' English; of a singular and a plural, the plural.

# Frame
Events: 事件
Search: 搜索
Collections: 文档库
Batches: 批次
Corrections: 人工修正
Search in English or Chinese: 用中文或英文搜索
Times are in %(zone)s.: 时区：%(zone)s
Sign in: 登录
Sign out: 退出登录
Token: 令牌
Whoever runs this server can give you a token.: 请向本服务的管理员索取令牌。
That token is not right.: 令牌不正确。
Not found: 未找到
Not available just now: 暂时不可用
That did not work: 操作未能完成
Back: 返回
Previous: 上一页
Next: 下一页
Export CSV: 导出 CSV

# Filters and search
Filters: 筛选
From: 起始日期
To: 截止日期
Source type: 来源类型
Any: 不限
Place: 地点
Person or organisation: 人物或机构
Fewest sources: 来源数下限
Lowest score: 最低得分
Section: 章节
Apply: 应用
Clear: 清除
Sources: 来源
Passages: 段落
Pictures: 图片
Score: 得分
page %(page)s: 第 %(page)s 页
What are you looking for?: 想找什么？
Search goes by words and by meaning, so a question in English also finds reports in Chinese.: 搜索兼顾关键词和语义，用中文提问也能找到英文报道。
Nothing found: 没有找到结果
Try other words, or fewer filters.: 请换个说法，或减少筛选条件。

# Events
No events yet: 还没有事件
Drop a batch of posts, news or documents into this folder, and its events will appear here.: 把一批帖子、新闻或文档放入下面的文件夹，其中的事件就会显示在这里。
"Or try the sample:": 也可以先试试示例：
"%(shown)s events": "%(shown)s 个事件"
"%(shown)s sources": "%(shown)s 条来源"
sources: 条来源
Latest: 最新
Largest: 规模最大
Growing: 增长最快
By new sources in the 24 hours to %(time)s.: 按截至 %(time)s 的 24 小时内新增来源数排序。
No event matches: 没有符合条件的事件
Undated: 无日期
Event: 事件
The event that you asked for was merged into this one.: 您要查看的事件已并入本事件。
Sources over time: 来源数量随时间的变化
Sources per %(count)s minutes: 每 %(count)s 分钟的来源数
Sources per %(num)s hours: 每 %(num)s 小时的来源数
Sources per %(num)s days: 每 %(num)s 天的来源数
All: 全部
No such sources: 没有此类来源
Most representative: 最具代表性的来源
Places: 地点
People, organisations and names: 人物、机构与名称
Related events: 相关事件
A picture from a source: 来源中的图片

# Corrections
Put it right: 修正
Tick sources to move them or split them off. If another event is the same as this one, merge it in. All of it can be undone.: 勾选来源即可移动或拆分。若另一事件与本事件是同一件事，可将其并入。所有操作均可撤销。
Select this source: 选择此来源
Search for an event, or paste its link: 搜索事件，或粘贴事件链接
The event to move to: 要移入的事件
The event to merge in: 要并入的事件
Move there: 移入该事件
Split off as a new event: 拆分为新事件
Remove from event: 移出本事件
Merge in: 并入
Undo: 撤销
Correction: 修正
By: 操作者
Time: 时间
Merges, splits and moves that people made. No later batch overrides them.: 人工做出的合并、拆分和移动。后续批次不会覆盖这些修正。
No corrections yet: 还没有修正
They are made on an event's page.: 可在事件页面进行修正。

# Sources and entities
Source: 来源
(no text): （无文字）
a copy: 重复内容
Open the original: 查看原文
Show the whole text: 显示全文
Record: 记录信息
The post that it follows: 查看原帖
The first with this text: 查看最早的一条
Keywords: 关键词
Address: 网址
Links: 链接
Original id: 原始 ID
Source id: 来源 ID
Why it is here: 归入依据
In no event: 未归入任何事件
It is not aligned yet.: 尚未对齐。
Its event: 所属事件
Runner-up: 次选事件
Days apart: 相隔天数
History: 变更记录
Latest mentions: 最新提及
in %(some)s of %(all)s: "%(all)s中有 %(some)s 条提及"
All of its events: 全部相关事件

# Batches
Batch: 批次
Watching: 监视目录
State: 状态
Changed: 更新时间
Retry: 重试
No batches yet: 还没有批次
Each folder that appears there is a batch. It is read once it has stopped changing.: 该目录下的每个文件夹是一个批次，内容不再变化后即被读取。
Records that could not be used: 无法使用的记录
No record was rejected: 没有被拒绝的记录
File: 文件
Line: 行
Reason: 原因

# Collections
Collection: 文档库
"Your own documents: searchable by passage, and bound to events like any other source.": 您自己的文档：可按段落搜索，并像其他来源一样归入事件。
Name of a new collection: 新文档库的名称
Create: 创建
"%(num)s documents": "%(num)s 份文档"
No collections yet: 还没有文档库
Search in it: 在库中搜索
Delete collection: 删除文档库
Delete this collection and all of its documents? This cannot be undone.: 删除此文档库及其全部文档？此操作无法撤销。
Documents to upload: 要上传的文档
Upload: 上传
PDF, DOCX, Markdown or TXT, up to %(size)s MB at a time.: 支持 PDF、DOCX、Markdown 和 TXT，每次不超过 %(size)s MB。
Document: 文档
Size: 大小
Bytes: 字节
Uploaded: 上传时间
Delete: 删除
Delete this document? This cannot be undone.: 删除此文档？此操作无法撤销。
No documents yet: 还没有文档

# Stored values. One that is not listed is shown as it is.
twitter: 推特
facebook: 脸书
news: 新闻
website: 网页
wiki: 维基
document: 文档
media: 图片与视频
core: 核心
association: 关联
reply: 回复
retweet: 转发
quote: 引用
country: 国家
region: 地区
city: 城市
place: 地点
person: 人物
organisation: 机构
name: 名称
merge: 合并
split: 拆分
move: 移动
undone: 已撤销
watching: 观察中
stable: 已稳定
copied: 已归档
ingested: 已入库
failed: 失败
removed: 已移除
ignored: 已忽略
pending: 等待中
processing: 处理中
ready: 就绪
read: 读取
new: 新增
updated: 更新
duplicates: 重复
rejects: 拒绝
shared places: 共同地点
shared names: 共同名称
shared words: 共同词语
shared hashtags: 共同话题
shared dates: 共同日期
shared links: 共同链接

# Messages follow, clause by clause and without the closing "." or ";". A {gap} stands for any text, and {message} is
# translated in its turn. Of the entries with gaps, the first that fits is taken.

# Why a source is where it is, and its history
"matched: it is like the event's other sources": 匹配：与事件的其他来源相似
"founded: no other source tells of this": 首条：没有其他来源提到此事
"moved: it fits here better than with its parent or first event": 移入：比原帖所在或最初的事件更契合
"inherited: it is a reply within the event": 继承：是事件内的回复
"inherited: it is a retweet within the event": 继承：是事件内的转发
"inherited: it is a quote within the event": 继承：是事件内的引用
"inherited: same picture": 继承：图片相同
"chatter: it tells of no event": 闲聊：未提及任何事件
it only comments, and on no known event: 仅为评论，且不针对任何已知事件
its parent is in no event: 原帖未归入任何事件
"corrected: {message}": 人工修正：{message}
"{message} while aligning {batch}": 对齐 {batch} 时：{message}
matched: 匹配到事件
founded: 成为事件的首条来源
moved: 移入事件
inherited: 随原帖或相同图片归入事件
left unbound: 未归入任何事件
given another role: 角色改变
merged: 随事件合并
split off or moved: 被拆分或移动
emptied: 事件已清空
merge by explorer: 在浏览器中合并
split by explorer: 在浏览器中拆分
move by explorer: 在浏览器中移动
merge by {author}: 由 {author} 合并
split by {author}: 由 {author} 拆分
move by {author}: 由 {author} 移动
undo of correction {number} by {author}: 由 {author} 撤销第 {number} 号修正

# Requests that cannot be met
Not Found: 没有这个页面。
Method Not Allowed: 不能以这种方式访问此地址。
Choose at least one source: 请至少选择一条来源
Choose the other event first: 请先选择另一个事件
A merge needs two different events: 合并需要两个不同的事件
A split must leave at least one source behind: 拆分后原事件至少要保留一条来源
The source {source} is not in the event {event}: 来源 {source} 不在事件 {event} 中
There is no correction to undo: 没有可撤销的修正
There is no correction {number} to undo: 没有可撤销的第 {number} 号修正
Correction {later} builds on {earlier}: 第 {later} 号修正依赖于第 {earlier} 号
Undo it first: 请先撤销它
Several sources have the original id {id}: 多条来源的原始 ID 都是 {id}
"Choose one: {ids}": 请选择其一：{ids}
There is no event {id}: 没有事件 {id}
There is no source {id}: 没有来源 {id}
There is no aligned source {id}: 没有已对齐的来源 {id}
There is no entity {id}: 没有实体 {id}
There is no picture {id}: 没有图片 {id}
There is no document {id}: 没有文档 {id}
There is no batch named {name}: 没有名为 {name} 的批次
There is no collection named {name}: 没有名为 {name} 的文档库
There is already a collection named {name}: 已有名为 {name} 的文档库
"`{command}` lists them": 可用 `{command}` 列出全部
A collection's name has 1 to {most} characters, on one line and with no slash: 文档库的名称须为 1 至 {most} 个字符，不能含换行或斜杠
"{name} has not failed: it is {message}": "{name} 并未失败，其状态为“{message}”"
"{file} cannot be uploaded: its name must end in {suffixes}": 无法上传 {file}：文件名须以 {suffixes} 结尾
The upload is larger than {size} MB, the setting upload_mb: 上传内容超过 {size} MB（设置项 upload_mb）
"{file} is larger than {size} MB, the setting upload_mb": "{file} 超过 {size} MB（设置项 upload_mb）"
The request is larger than the limit of 1 MB: 请求超过 1 MB 的上限
The other files were taken: 其余文件已接收
The search's {field} is longer than {most} characters: 搜索条件 {field} 超过 {most} 个字符
A search gives hits 1 to {most}: 一次搜索最多给出 {most} 条结果
Narrow it with filters to see others: 请用筛选条件缩小范围，以查看其他结果
A search's times must be in the years 2 to 9998: 搜索的时间须在公元 2 年至 9998 年之间
"{field}: Field required": "{field}：必须填写"
"{field}: Input should be greater than or equal to {least}": "{field}：不能小于 {least}"
"{field}: Input should be less than or equal to {most}": "{field}：不能大于 {most}"
"{field}: Input should be a valid integer, {why}": "{field}：须为整数"
"{field}: Input should be a valid number, {why}": "{field}：须为数字"
"{field}: Input should be {choices}": "{field}：须为 {choices}"
"{field}: String should have at most {most} characters": "{field}：不能超过 {most} 个字符"
"{field}: Value error, {why}": "{field}：取值无效（{why}）"

# Services and models
"The database failed: {cause}": 数据库出错：{cause}
"The image model {model} cannot be loaded: {cause}": 无法加载图像模型 {model}：{cause}
The pictures still wait for the image model {model}: 图片仍在等待图像模型 {model}
The image_query_model {model} was not made for the model of the stored pictures: image_query_model（{model}）与已存图片所用的模型不配套
A backfill completes them: 回填即可补全
The passages were embedded by another model than {model}: 段落向量不是由 {model} 生成的
Set it back, or run `eventalign reindex`: 请改回原来的模型，或运行 `eventalign reindex`
"The keyword index cannot be opened: {cause}": 无法打开关键词索引：{cause}
Delete {folder}: 请删除 {folder}
it is built anew: 索引会重新生成

# Notes on batches
it has only a manifest: 只有清单文件
"{file} is unfinished": "{file} 尚未写完"
"{file} is not yet as the manifest declares": "{file} 与清单所述尚不一致"
it is a link: 这是链接
it lies loose in the receive folder: 这是直接放在接收目录中的文件
a batch is a folder: 批次必须是文件夹
it changed while it was being copied: 复制期间内容发生了变化
no progress for over an hour: 超过一小时没有进展
"{count} pictures wait for the image model": "{count} 张图片在等待图像模型"
a backfill completes them: 回填即可补全
"{count} sources wait for `eventalign index` or `serve`": "{count} 条来源在等待 `eventalign index` 或 `serve` 建立索引"
"{count} sources wait for Wikidata": "{count} 条来源在等待 Wikidata"
a later batch or a backfill asks again: 之后的批次或回填会再次查询
its purge is unfinished: 清除尚未完成
"`eventalign remove --purge` finishes it": 运行 `eventalign remove --purge` 即可完成
"The purge is unfinished, since {file} could not be written anew: {cause}": 清除尚未完成，因为无法重写 {file}：{cause}
eventalign itself failed{cause}: eventalign 自身出错{cause}
Once that is fixed, run `eventalign retry`: 修复后请运行 `eventalign retry`
Milvus refused the token: Milvus 拒绝了令牌
Milvus asks for a token: Milvus 需要令牌
Check the setting milvus_token, and its rights: 请检查设置 milvus_token 及其权限
Its run died {count} times: 运行已中断 {count} 次
It has no usable record: 没有可用的记录
"The first reject is {file}: {message}": 第一条被拒绝的记录在 {file}：{message}
"{file} is missing from the archive, or damaged": 归档中的 {file} 已丢失或损坏
Restore it from a backup: 请从备份恢复
"{folder} is gone, or its name is not UTF-8, so the batch could not be archived": "{folder} 已不存在，或其名称不是 UTF-8，因此无法归档该批次"

# Rejected files and records
not in a folder named {names} or documents: 不在名为 {names} 或 documents 的文件夹中
"unknown kind of file for a {message} folder: {suffix}": "{message}文件夹不支持此类文件：{suffix}"
a link that leads out of the batch, or nowhere: 链接指向批次之外，或目标不存在
this link leads out of the batch: 链接指向批次之外
not a regular file: 不是普通文件
it is not a regular file: 不是普通文件
the file's name is not valid UTF-8: 文件名不是有效的 UTF-8
its name is not UTF-8: 名称不是 UTF-8
rename it: 请重命名
no permission to read the file: 没有读取该文件的权限
manifest.json lists this file, but it is not in the batch: manifest.json 列出了此文件，但批次中没有
its size or SHA-256 differs from manifest.json: 大小或 SHA-256 与 manifest.json 不符
it has {found} records, but manifest.json declares {declared}: 实有 {found} 条记录，而 manifest.json 声明为 {declared} 条
the file is empty: 文件为空
it is damaged, or its video is in an unknown coding: 文件已损坏，或其视频编码无法识别
it takes {size} MB, and MySQL's max_allowed_packet is {most} MB: 需要 {size} MB，而 MySQL 的 max_allowed_packet 为 {most} MB
the file is not JSON or JSON Lines: 文件不是 JSON 或 JSON Lines
the file is longer than {most} characters: 文件超过 {most} 个字符
the file expands to more than {most} times its size: 文件解压后超过原大小的 {most} 倍
"the file is cut short: its array never ends": 文件不完整：数组没有结束
the gzip data is damaged or cut short ({cause}): gzip 数据损坏或不完整（{cause}）
not a JSON object: 不是 JSON 对象
nothing before line {line} is a JSON object: 第 {line} 行之前没有 JSON 对象
an empty array: 空数组
broken or cut-off JSON ({cause}, {place} characters into the record that starts {start}): JSON 损坏或不完整（{cause}；位于记录的第 {place} 个字符，记录开头为 {start}）
broken or cut-off JSON {cause}: JSON 损坏或不完整 {cause}
the JSON is nested too deeply: JSON 嵌套过深
the JSON holds a number that is far too large: JSON 中有过大的数字
the record is longer than {most} MiB: 记录超过 {most} MiB
if it is a whole table, save it by rows: 如果这是整张表，请按行保存
it looks like a table saved by columns, but {column} does not hold one value for each of its {count} rows: 看起来是按列保存的 {count} 行表格，但 {column} 并非每行一个值
save it with one object for each record: 请把每条记录保存为一个对象
its only field may list several records or the paragraphs of one: 唯一的字段既可能是多条记录，也可能是一条记录的多个段落
add an id for each record: 请为每条记录加上 ID
an API's status or error message, not a record: 这是 API 的状态或错误信息，不是记录
NewsAPI has withdrawn this article: NewsAPI 已撤下这篇文章
the wiki has no such page: 维基中没有此页面
no text, media, link or parent: 没有文字、媒体、链接或原帖
"no text, media, link or parent (its fields: {fields})": 没有文字、媒体、链接或原帖（现有字段：{fields}）
"no text, media, link or parent (its fields: …": 没有文字、媒体、链接或原帖
"the text is garbled: its encoding differs from that of the file": 文字是乱码：其编码与文件的编码不同
"the document cannot be used: {message}": 文档无法使用：{message}
"the document cannot be opened: {cause}": 文档无法打开：{cause}
"the document gave no text or pictures: {message}": 文档中没有读到文字或图片：{message}
"the file cannot be used: {message}": 文件无法使用：{message}
"{file} cannot be used: {message}": "{file} 无法使用：{message}"
it is empty: 内容为空
"{file} is empty": "{file} 为空"
it is encrypted: 已加密
save a copy without the password: 请另存一份不带密码的副本
it is corrupt, or not a PDF: 已损坏，或不是 PDF
it is corrupt, or not a Word document: 已损坏，或不是 Word 文档
it is in Word's old .doc format: 是 Word 的旧版 .doc 格式
save it as .docx: 请另存为 .docx
it holds binary data, not text: 内容是二进制数据，不是文本
it holds no picture: 其中没有图像
it is damaged, or not an image or video in a known format: 已损坏，或不是已知格式的图片或视频
it is damaged or unreadable ({cause}): 已损坏或无法读取（{cause}）
it is larger than {most} MB, the limit for {kind}: 超过此类文件 {most} MB 的上限
it has more than {most} pages, the limit: 超过 {most} 页的上限
it has more than {most} million pixels, the limit for a picture: 超过 {most} 百万像素的上限
"{part} expands to more than {most} MB, the limit": 解压后超过 {most} MB 的上限
it crashed the parser ({cause}): 导致解析器崩溃（{cause}）
it took more than {most} s (the setting parse_seconds): 耗时超过 {most} 秒（设置项 parse_seconds）
it needs more than {most} GB of memory: 所需内存超过 {most} GB

# Warnings on sources
the time {time} cannot be read: 无法识别时间 {time}
the time {time} is a placeholder or out of range: 时间 {time} 是占位值或超出范围
the time {time} lacks its year, month or day: 时间 {time} 缺少年、月或日
the time {time} could have its day or its month first: 时间 {time} 无法确定日和月的先后
the time {time} could have its year first or last: 时间 {time} 无法确定年份在前还是在后
the time {time} is in the zone {zone}, which is unknown or stands for several: 时间 {time} 的时区 {zone} 未知或有歧义
the id {id} has lost digits to rounding and is not used: ID {id} 因舍入丢失了位数，未予采用
some bytes of the text are not valid in the file's encoding: 文字中有部分字节不符合文件的编码
"{file} is not an image or video in the batch": "{file} 不是批次中的图片或视频"
"a picture has no caption: {cause}": 有图片未能生成描述：{cause}
"embedded picture {number} was left out: {message}": 第 {number} 张内嵌图片已略去：{message}
the PDF is damaged and was repaired, so parts may be missing: PDF 已损坏并经修复，部分内容可能缺失
no parser could read page {page}: 没有解析器能读取第 {page} 页
no parser could read pages {pages}: 没有解析器能读取第 {pages} 页
"OCR failed on page {page}: {message}": 第 {page} 页 OCR 失败：{message}
